#pragma once

#include <string>

#include "clone/repository.h"
#include "clone/trees.h"

namespace bulkhead::clone {

// Writes the part of a patch for one regular file, as git does for a binary one. Git would hold the file in
// memory. Returns whether `take` wants more.
bool write_binary_patch(ObjectStore& objects, const std::string& path, const Difference& difference,
                        DiffForm form, const LineTaker& take);

}  // namespace bulkhead::clone
