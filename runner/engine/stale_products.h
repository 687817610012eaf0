#pragma once

#include <vector>

#include "clone/repository.h"

namespace bulkhead::runner {

// Keeps what was built from the old versions of changed files from passing for current. Build tools go by
// times, which can hide a change. No zone may be running on the tree.
void outdate_products(const base::Path& tree, const std::vector<clone::Change>& changes);

}  // namespace bulkhead::runner
