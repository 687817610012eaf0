#pragma once

#include <string>

#include "base/files.h"
#include "base/json_fwd.h"

namespace bulkhead::runner {

// Signs the run's result commit (which may be empty), both logs as they now stand and `predicate`, an object,
// and writes receipt.json atomically. Nothing may be writing to the logs. A missing log becomes an empty one
// and a line that a crash left unfinished is cut off; any other damage throws policy::Halt.
//
// A run that goes on after its receipt appends to its logs and is sealed again.
void seal_receipt(const base::Path& run_dir, const base::Path& state_dir, const std::string& commit,
                  const base::Json& predicate);

// Throws policy::Halt unless the logs still begin with what this user's earlier receipt for the run pinned,
// so that a new signature never covers for an edit. Sealing does this too; ask before going on with a run.
void require_sealed_history(const base::Path& run_dir, const base::Path& state_dir);

}  // namespace bulkhead::runner
