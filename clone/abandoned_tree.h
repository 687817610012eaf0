#pragma once

#include <cstdint>
#include <string>

#include "clone/work_tree.h"

namespace bulkhead::clone {

// Records an editing step whose controller was killed. `dir` was a WorkTree of `commit`, and the step began
// when the file system's clock (a ctime) stood at `since_ns`. As WorkTree::record does, it commits `commit`'s
// files with what the step changed, on top of `parent`, or of `commit` if that is empty. What set-up or a
// check wrote earlier stays out. The snapshot's commit is `commit` itself when nothing changed.
Snapshot record_abandoned_tree(Repository& repository, const base::Path& dir, const std::string& commit,
                               std::int64_t since_ns, const std::string& message, const std::string& parent);

}  // namespace bulkhead::clone
