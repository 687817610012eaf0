#pragma once

#include "clone/work_tree.h"
#include "policy/path_guard.h"
#include "runner/record/event.h"
#include "runner/record/store.h"

namespace bulkhead::runner {

// `reply` is the agent's closing message, already masked.
std::string snapshot_message(const RunDir& run, int iteration, std::string_view reply = "");

// Adds what an editing step changed to its record.
void describe_snapshot(const clone::Snapshot& snapshot, clone::Repository& repository,
                       const policy::BlockedPaths& paths, records::Step& record);

// The paths at which `commit` differs from the baseline though it may not.
base::Strings blocked_changes(const std::string& commit, clone::Repository& repository,
                              const policy::BlockedPaths& paths);

}  // namespace bulkhead::runner
