#pragma once

#include "policy/settings.h"

namespace bulkhead::runner {

// Throws policy::UsageError for a judge or a channel that would fail only at the end of the run.
void check_oversight(const policy::RunSettings& settings);

}  // namespace bulkhead::runner
