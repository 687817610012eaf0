#pragma once

#include "runner/checks/check.h"

// Tests that no agent sees.
namespace bulkhead::runner {

// Copies the operator's folder, if one is named, into a new run's. Throws policy::UsageError if it holds
// nothing to copy, or if the agent's clone has it too.
void freeze_holdout(const std::string& folder, const RunDir& run, clone::Repository& repository,
                    const base::Path& source);

// The check with those files, on a checkout of its own that no later step sees.
Verdict check_with_holdout(const Check& check, const std::string& commit);

// Names their content, for the receipt.
std::string holdout_digest(const RunDir& run);

}  // namespace bulkhead::runner
