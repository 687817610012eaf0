#pragma once

#include "base/channel.h"
#include "zones/native/launcher/processes.h"
#include "zones/native/protocol.h"

namespace bulkhead::zones {

// The work of init in the zone of an agent's commands: runs what stubs ask for at `listener`, and tells the
// controller of each. Returns when the zone has to stop, and leaves what still runs to the caller.
void serve_commands(const base::Channel& controller, const StepPlan& step, int listener,
                    Processes& processes);

}  // namespace bulkhead::zones
