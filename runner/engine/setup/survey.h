#pragma once

#include <sys/stat.h>

#include <functional>
#include <string>

namespace bulkhead::runner {

// Gets a path from the top of the walk. For a folder, it returns whether to go in.
using Surveyor = std::function<bool(const std::string& path, const struct stat& info)>;

// Walks a tree that a zone may have written, through no link: a folder first, then what it holds, by name.
// Throws std::system_error for a folder that can't be read.
void survey(int top, const Surveyor& visit);

}  // namespace bulkhead::runner
