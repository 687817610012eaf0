#pragma once

#include "runner/engine/engine.h"

namespace bulkhead::runner {

// Runs any driver under the watch that the settings ask for: the model's pin, the cost of each iteration,
// unread changes, and at the end the judge. It follows the engine's effects, so drivers needn't know of it.
Conclusion oversee(Engine& engine, const Driver& driver);

}  // namespace bulkhead::runner
