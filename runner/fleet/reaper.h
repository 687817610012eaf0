#pragma once

namespace bulkhead::runner::fleet {

// A container's first process inherits every orphan, and one that it never waits for counts against the pod's
// limit on processes for good. If this is such a process, it stays behind to wait for them, passes signals
// on, and exits as its child does; only that child returns. Call it before starting any thread.
void continue_beneath_reaper();

}  // namespace bulkhead::runner::fleet
