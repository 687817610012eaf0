#pragma once

#include "policy/oversight.h"
#include "runner/cli/invocation.h"

namespace bulkhead::runner {

// Each flag sets its member only when it is given.
void add_oversight_flags(Invocation& call, policy::OversightSettings& settings);

}  // namespace bulkhead::runner
