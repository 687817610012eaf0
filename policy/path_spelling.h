#pragma once

#include <string_view>

// A path that is misspelt matches nothing, so its guard would be off without a word. Each of these throws
// UsageError, with the spelling to use.
namespace bulkhead::policy {

// For a file of the repository.
void check_path_spelling(std::string_view path);
// For a pattern as in .gitignore.
void check_pattern_spelling(std::string_view pattern);

}  // namespace bulkhead::policy
