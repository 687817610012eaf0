#pragma once

#include "policy/loopspec/spec.h"
#include "runner/engine/engine.h"

// `notify`. A file names channels, and the operator's variables say where each leads.
namespace bulkhead::runner {

// Throws policy::UsageError for a channel that leads nowhere.
void check_channels(const policy::loopspec::Notify& notify);
// Tells each channel how the run ended, if the policy says so. A failure to deliver is a warning.
void send_notices(Engine& engine, const policy::loopspec::Spec& spec, const Conclusion& end);

}  // namespace bulkhead::runner
