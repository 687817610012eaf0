#pragma once

#include "base/json_fwd.h"
#include "runner/engine/store.h"

namespace bulkhead::runner {

// What the receipt says of a halted run, drawn from its logs and its repository.
base::Json receipt_predicate(const RunDir& run, const base::Json& summary);

}  // namespace bulkhead::runner
