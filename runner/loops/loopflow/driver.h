#pragma once

#include "runner/engine/engine.h"

namespace bulkhead::runner::loopflow {

// Runs the frozen program's definitions in order. It succeeds only if all of them do.
Conclusion drive(Engine& engine);
// The same for the run of one parallel stage, with the brief that its run's driver gave.
Conclusion drive_stage(Engine& engine, const base::Json& orders);

}  // namespace bulkhead::runner::loopflow
