#pragma once

#include "runner/cli/invocation.h"
#include "runner/engine/session.h"

namespace bulkhead::runner {

// Drives a new run with its progress on standard error, then reports it as `run` does. Returns the exit
// status, and leaves the run's summary in call.result().
int run_and_report(Invocation& call, const NewRun& plan);

}  // namespace bulkhead::runner
