#pragma once

#include "base/subprocess.h"
#include "policy/units.h"
#include "runner/record/store.h"

namespace bulkhead::runner {

// Waits until the run's controller ends, or has shown no sign of life for `timeout`: no event, no output,
// no request and no part of a reply. Returns whether it was the second. With `once` it does not wait.
bool goes_stale(const RunDir& run, policy::Duration timeout, bool once);

// Ends a run as heartbeat_stale. A controller that does not answer is killed, and the halt recorded for it.
void stop_stale_run(const RunDir& run);

// Starts `bulkhead watch` on the run: a process of its own, so that it outlasts a wedged controller.
base::Child start_watchdog(const RunDir& run);

}  // namespace bulkhead::runner
