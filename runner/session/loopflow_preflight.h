#pragma once

#include "policy/settings.h"

namespace bulkhead::runner::loopflow {

// Throws policy::UsageError if the file and the flags make no run together.
void complete(policy::RunSettings& settings);

}  // namespace bulkhead::runner::loopflow
