#pragma once

#include "runner/record/run_state.h"
#include "runner/record/store.h"

namespace bulkhead::runner {

// What the receipt says of a halted run, drawn from its logs and its repository.
base::Json receipt_predicate(const RunDir& run, const RunState& state);

}  // namespace bulkhead::runner
