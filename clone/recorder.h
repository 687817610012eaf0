#pragma once

#include <string>

#include "clone/watched_tree.h"
#include "clone/work_tree.h"

namespace bulkhead::clone {

// Commits the tree's pending changes as an editing step's, on top of `parent`. A path that can't be recorded
// costs only itself. On a full disk, files that are no part of the result are deleted to make room.
Snapshot record_pending(WatchedTree& tree, const std::string& message, const std::string& parent);

}  // namespace bulkhead::clone
