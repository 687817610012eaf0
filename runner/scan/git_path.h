#pragma once

#include <string>
#include <string_view>

namespace bulkhead::runner {

// A path from a patch's headings. Git writes an unusual one as a C string, and a tab after one with a space.
std::string unquoted_path(std::string_view text);

}  // namespace bulkhead::runner
