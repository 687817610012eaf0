#pragma once

#include "runner/checks/check.h"

// The quicker check of each iteration.
namespace bulkhead::runner {

// Its command is given the files that `commit` has changed or added since the baseline.
Check targeted_check(Engine& engine, const policy::CheckSettings& settings, const std::string& commit);

// Whether a red verdict of that check may be a fault of its own, and so says nothing of the code.
bool may_be_broken(const Verdict& targeted, const Verdict& baseline);

}  // namespace bulkhead::runner
