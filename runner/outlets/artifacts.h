#pragma once

#include "policy/formats/loopspec/spec.h"
#include "runner/engine/engine.h"

namespace bulkhead::runner {

// Copies the artifacts from the work tree to the run's `artifacts` folder, and warns of each that is left
// out. Returns a list of {path, bytes, sha256}.
base::Json keep_artifacts(Engine& engine, const policy::loopspec::Artifacts& wanted);

}  // namespace bulkhead::runner
