#pragma once

#include <string>

#include "policy/oversight.h"
#include "runner/record/journal.h"

namespace bulkhead::runner {

// Throws policy::UsageError unless the channel exists and the operator has said where it leads.
void check_channel(const std::string& channel);

struct Escalation {
  base::Json packet;
  std::string ref;  // where it went
};
// Pages a person about a halted run, and journals that. Throws if it could not be delivered.
Escalation escalate(Journal& journal, const policy::EscalationSettings& settings);

}  // namespace bulkhead::runner
