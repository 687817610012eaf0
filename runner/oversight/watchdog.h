#pragma once

#include "base/subprocess.h"
#include "policy/units.h"
#include "runner/engine/store.h"

namespace bulkhead::runner {

// How long ago the run last showed a sign of life: an event, a step's output, or a request.
policy::Duration silence(const RunDir& run);

// Ends a run as heartbeat_stale. A controller that does not answer is killed, and the halt recorded for it.
void stop_stale_run(const RunDir& run);

// Starts `bulkhead watch` on the run: a process of its own, so that it outlasts a wedged controller.
base::Child start_watchdog(const RunDir& run);

}  // namespace bulkhead::runner
