#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

// How source files name each other.
namespace bulkhead::runner {

// What the import lines of a source file name, as slash-separated paths without an extension.
base::Strings import_names(std::string_view path, std::string_view text);
// The path by which a file is imported.
std::string module_of(const std::string& path);
// The last names under which a file can be imported: its own, and for index.js and the like its folder's.
base::Strings import_keys(const std::string& path);

std::string without_source_extension(const std::string& path);
std::string last_name(const std::string& path);
// Whether `tail` is the path's last few names, each of them whole.
bool ends_with_names(const std::string& path, const std::string& tail);

}  // namespace bulkhead::runner
