#pragma once

#include <vector>

#include "policy/settings.h"
#include "runner/agents/harness.h"

namespace bulkhead::runner {

// For a loop file whose steps name their own harnesses, for which --agent or --exec stands in. Lists them in
// the settings and, unless the operator chose a provider, picks one that all of them can call. Throws
// policy::UsageError for a call that could not be made.
void settle_harnesses(policy::RunSettings& settings, std::vector<AgentCall> calls);

// Every named agent that a run may start.
base::Strings harnesses_of(const policy::LoopSettings& loop);

}  // namespace bulkhead::runner
