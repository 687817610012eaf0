#pragma once

#include "base/files.h"
#include "policy/settings.h"

namespace bulkhead::runner {

// For a run that has an agent but no check: names the set-up and check that `init` would choose for the
// folder, and takes them on a yes at the terminal. Without a yes, throws policy::UsageError with their
// flags. Changes nothing in any other run, or where `init` would find no tests.
void offer_usual_steps(policy::RunSettings& settings, const base::Path& folder);

}  // namespace bulkhead::runner
