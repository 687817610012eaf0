#pragma once

#include "base/json_fwd.h"
#include "policy/oversight.h"
#include "runner/cli/invocation.h"
#include "runner/record/status.h"
#include "runner/record/store.h"

namespace bulkhead::runner {

// Escalates a halted run and says where to. Throws if the message could not be delivered.
void page_someone(Invocation& call, const RunDir& run, const policy::EscalationSettings& settings);

// Does so for a run that has just failed, if it has a channel. A failed delivery is reported, not thrown.
void escalate_failure(Invocation& call, const RunDir& run, const policy::EscalationSettings& settings);

// Throws policy::Halt while an escalation bars the run from going on.
void require_acknowledged(Invocation& call, const RunStatus& status);

}  // namespace bulkhead::runner
