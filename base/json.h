#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include "base/json_fwd.h"

namespace bulkhead::base {

inline constexpr int kJsonDepthLimit = 200;

// Bytes that are not UTF-8 become U+FFFD.
std::string to_text(const Json& value, int indent = -1);
// Nothing for malformed text, or text nested beyond the limit.
std::optional<Json> parse_json(std::string_view text);

}  // namespace bulkhead::base
