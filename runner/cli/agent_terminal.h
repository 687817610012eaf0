#pragma once

#include "policy/settings.h"
#include "runner/engine/step_runner.h"

namespace bulkhead::runner {

// Whether there is a terminal that an agent's own interface could have. Standard output is no part of it.
bool has_terminal_for_agent();
// Throws policy::UsageError unless there is.
void require_terminal_for_agent(bool detach);

// Gives each of an agent's turns that terminal, by way of a private pty. Nothing of the screen is kept: it is
// drawn in fragments, in which no secret could be masked. Call it before any thread is started, and before
// interrupts are caught.
Attendant lend_terminal_to_agent(const policy::RunSettings& settings);

}  // namespace bulkhead::runner
