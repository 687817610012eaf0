#pragma once

#include "base/json_fwd.h"
#include "clone/work_tree.h"
#include "policy/path_guard.h"

namespace bulkhead::runner {

// A record lists only so many paths; the commits have them all.
base::Json first_paths(const base::Strings& paths);

// An editing step's members in the journal. "blocked" is among them when the result now differs from the
// baseline where it may not.
base::Json describe_snapshot(const clone::Snapshot& snapshot, clone::Repository& repository,
                             const policy::BlockedPaths& paths);
void halt_if_blocked(const base::Json& record);

// The paths at which `commit` differs from the baseline though it may not.
base::Strings blocked_changes(const std::string& commit, clone::Repository& repository,
                              const policy::BlockedPaths& paths);

}  // namespace bulkhead::runner
