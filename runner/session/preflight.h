#pragma once

#include "policy/settings.h"

namespace bulkhead::runner {

// Throws policy::UsageError for a judge or a channel that would fail only at the end of the run.
void check_oversight(const policy::RunSettings& settings);

// One for each model that the settings name and that has no price, with the flag that gives it one.
base::Strings price_warnings(const policy::RunSettings& settings);

}  // namespace bulkhead::runner
