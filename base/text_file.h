#pragma once

#include <string_view>
#include <vector>

namespace bulkhead::base {

// The lines of a file that a person saved, without a byte order mark. A carriage return by itself ends a
// line too, or a comment would hide all that follows it.
std::vector<std::string_view> file_lines(std::string_view text);

}  // namespace bulkhead::base
