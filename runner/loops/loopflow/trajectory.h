#pragma once

#include <span>
#include <string>

#include "runner/loops/loopflow/turns.h"

namespace bulkhead::runner::loopflow {

// The commands and tool calls of those turns, a line each, from the journal. Unlike a reply, that is not the
// agent's own word. A turn that was cut short counts with the one that took it up.
std::string recorded_actions(const RunDir& run, std::span<const TakenTurn> turns);

}  // namespace bulkhead::runner::loopflow
