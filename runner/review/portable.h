#pragma once

#include "runner/review/record.h"

namespace bulkhead::runner::review {

// Writes a verified run of this user's store to `target`, which must be new or empty, and returns the names
// in it. The folder appears whole or not at all. A run whose commits `gc` has taken has no patch.
base::Strings export_run(const Record& record, const base::Path& target, bool with_output);

}  // namespace bulkhead::runner::review
