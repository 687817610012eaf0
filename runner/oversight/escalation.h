#pragma once

#include <string>

#include "base/json_fwd.h"
#include "policy/oversight.h"
#include "runner/engine/store.h"

namespace bulkhead::runner {

// Throws policy::UsageError unless the channel exists and the operator has said where it leads.
void check_channel(const std::string& channel);

// Pages a person about a halted run, and records that in its journal and receipt. Returns "packet" and
// "ref", which says where it went. Throws if it could not be delivered.
base::Json escalate(const RunDir& run, const policy::EscalationSettings& settings);

}  // namespace bulkhead::runner
