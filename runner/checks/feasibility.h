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
// Calls `probe` afterwards, since that takes long.
bool establish_feasibility(Engine& engine, const Verdict& baseline, const std::function<void()>& probe);
// Halts if the settings require a known commit, and there is none for a run that starts in that folder.
void require_known_commit(const policy::RunSettings& settings, const base::Path& start);

}  // namespace bulkhead::runner
