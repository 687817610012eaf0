#pragma once

#include <string>

#include "clone/source.h"
#include "runner/checks/verdict.h"

// A commit at which the check is green proves that a loop's goal can be reached.
namespace bulkhead::runner {

// Keeps such a commit for later runs of this check in this repository.
void remember_feasible(const clone::Source& source, const std::string& check_command);

// Whether there is such a proof, where the settings ask. Halts if one is required and there is none, or if
// the check is red at the commit that was named.
bool establish_feasibility(Engine& engine, const Verdict& baseline);

}  // namespace bulkhead::runner
