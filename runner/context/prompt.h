#pragma once

#include <string>

#include "runner/checks/oracle.h"

namespace bulkhead::runner {

// What the agent is told at the start of an iteration: the goal, the rules, the last verdict, and the files
// most likely to matter. `setback` says why its previous attempt was undone, if it was.
std::string iteration_prompt(Engine& engine, const Verdict& last, const std::string& setback);

}  // namespace bulkhead::runner
