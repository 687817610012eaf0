#pragma once

#include "runner/engine/engine.h"
#include "runner/session/loop_file/loop_file.h"

// The remote to which a check loop pushes its result. The file can only ask for one; --push-to names it.
namespace bulkhead::runner {

// Halts if the file asks for a push that the operator has not granted.
void require_push_grant(const LoopFile& file, const policy::RunSettings& settings);

// For a run that has succeeded, its judge included. Does nothing without --push-to.
void push_to_gate(Engine& engine);

}  // namespace bulkhead::runner
