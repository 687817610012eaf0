#pragma once

#include <string_view>

namespace bulkhead::policy {

// Matches a whole slash-separated path as git's wildmatch does: `*`, `?` and `[...]` stay within one
// name, and `**` between slashes spans folders. Takes polynomial time on any input.
bool glob_matches(std::string_view pattern, std::string_view path);

}  // namespace bulkhead::policy
