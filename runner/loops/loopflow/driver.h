#pragma once

#include "runner/engine/engine.h"

namespace bulkhead::runner::loopflow {

// Runs the frozen program's definitions in order. It succeeds only if all of them do.
Conclusion drive(Engine& engine);
// Throws policy::UsageError if the file and the flags make no run together.
void complete(policy::RunSettings& settings);

}  // namespace bulkhead::runner::loopflow
