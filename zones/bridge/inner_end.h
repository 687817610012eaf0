#pragma once

#include <cstdint>

#include "base/channel.h"
#include "zones/native/protocol.h"

namespace bulkhead::zones {

// serve_step for an init whose peer is the bridge. `call` makes another connection to that. Nobody outside
// can sample this kernel's memory, so the step is ended from here if it passes `memory_bytes`.
void serve_step_over_bridge(const base::Channel& bridge, const StepPlan& step, std::uint64_t memory_bytes,
                            base::Channel (*call)());

}  // namespace bulkhead::zones
