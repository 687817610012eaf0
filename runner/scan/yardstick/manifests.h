#pragma once

#include <optional>
#include <string>
#include <string_view>

// A manifest lists dependencies, which are the product's, beside parts that steer runners and linters.
namespace bulkhead::runner::yardstick {

bool is_mixed_manifest(std::string_view path);

// The text `keep` with the steering parts of `from` in place of its own. Nothing if those parts are equal.
std::optional<std::string> with_steering_of(std::string_view path, std::string_view keep,
                                            std::string_view from);

// In a JSON object, the value of a member as it is written. Empty if there is no such member.
std::string_view json_member(std::string_view object, std::string_view key);
// The text of a JSON string, which is given with its quotes.
std::string json_string(std::string_view value);

}  // namespace bulkhead::runner::yardstick
