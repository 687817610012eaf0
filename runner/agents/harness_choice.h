#pragma once

#include <vector>

#include "policy/settings.h"
#include "runner/agents/harness.h"
#include "zones/runtime.h"

namespace bulkhead::runner {

// For a loop file whose steps name their own harnesses, for which --agent or --exec stands in. Lists them in
// the settings and, unless the operator chose a provider, picks one that all of them can call. Throws
// policy::UsageError for a call that could not be made.
void settle_harnesses(policy::RunSettings& settings, std::vector<AgentCall> calls);

// Throws policy::UsageError for --agent-hooks where no hook would run, or one would run beside the token.
void check_hooks(const policy::LoopSettings& loop);
// Throws policy::UsageError for a service that could plant code for an agent to load.
void check_services(const policy::RunSettings& settings);
// Whether commands run apart from the token, for the receipt. Nothing unless a named agent runs commands.
std::optional<zones::Layer> separation_layer(const policy::LoopSettings& loop);

// Every named agent that a run may start.
base::Strings harnesses_of(const policy::LoopSettings& loop);

}  // namespace bulkhead::runner
