#pragma once

#include <cstdint>
#include <string>

#include "clone/trees.h"
#include "clone/work_tree.h"

namespace bulkhead::clone {

struct WatchedTree;

// What is known of an editing step from before it began.
struct AbandonedStep {
  std::string commit;         // of which the folder was a WorkTree
  std::string parent;         // as for WorkTree::record
  std::int64_t since_ns = 0;  // by the file system's clock, as in a ctime
  std::string leftovers;      // from WorkTree::leftovers
};

std::string leftovers_of(const WatchedTree& tree);
Edits leftovers_in(std::string_view text);

// Records a step whose controller was killed, as WorkTree::record would have. What set-up or a check wrote
// earlier stays out.
Snapshot record_abandoned_tree(Repository& repository, const base::Path& dir, const AbandonedStep& step,
                               const std::string& message);

}  // namespace bulkhead::clone
