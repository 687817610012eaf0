#pragma once

#include "runner/engine/engine.h"

namespace bulkhead::runner {

// Works through the tasks of a SMALL plan, one at a time, each until its own check is green. The plan is the
// baseline's, whatever the agent later writes into it.
Conclusion drive_task_list(Engine& engine);

}  // namespace bulkhead::runner
