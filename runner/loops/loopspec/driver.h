#pragma once

#include "runner/engine/engine.h"

namespace bulkhead::runner {

Conclusion drive_loopspec(Engine& engine);

// Checks the inputs, the networked steps, the harnesses and the channels against the frozen file.
void complete_loopspec_settings(policy::RunSettings& settings);

}  // namespace bulkhead::runner
