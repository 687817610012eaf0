#pragma once

#include "runner/engine/engine.h"

namespace bulkhead::runner {

// Gives the agent turns until the check is green, a guard trips or the loop is stuck. Settings that name a
// plan make it a task list.
Conclusion drive_check_fixpoint(Engine& engine);

}  // namespace bulkhead::runner
