#pragma once

#include "runner/engine/engine.h"

// What sets an interactive run apart. Each of its turns is a sitting: a person works with the agent until
// they leave it, and only `resume` opens it again.
namespace bulkhead::runner {

// What the agent is first told: the run's prompt, and after an earlier sitting what is still wrong. Nothing
// without a prompt, since the agent would set to work on it unasked.
std::string opening_message(const Engine& engine, const std::string& objection, const std::string& printed);

// For a sitting that left the check red.
policy::Halt left_red();

// The whole of an interactive run that has no check.
Conclusion drive_unchecked(Engine& engine);

}  // namespace bulkhead::runner
