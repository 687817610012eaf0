#pragma once

#include "policy/model.h"
#include "runner/cli/invocation.h"

namespace bulkhead::runner {

// The flags for the model, its key and the budget. Each sets its field only when it is given; --price adds.
void add_model_flags(Invocation& invocation, policy::ModelSettings& model, policy::BudgetPolicy& budget);

}  // namespace bulkhead::runner
