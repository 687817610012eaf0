#pragma once

#include "runner/cli/invocation.h"
#include "runner/engine/store.h"

namespace bulkhead::runner {

// Says how a run ended and what to type next, leaves its summary in call.result(), and returns its exit
// status.
int report_halt(Invocation& call, const RunDir& run);

}  // namespace bulkhead::runner
