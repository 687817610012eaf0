#pragma once

#include "base/files.h"
#include "policy/settings.h"
#include "runner/session/needs.h"

namespace bulkhead::runner {

// Throws policy::UsageError for a judge or a channel that would fail only at the end of the run.
void check_oversight(const policy::RunSettings& settings);

// Adds the keys, destinations and commits that are missing. `top` is the repository's, or empty.
void add_needs(const policy::RunSettings& settings, const base::Path& top, Needs& needs);

// One for each model that the settings name and that has no price, with the flag that gives it one.
base::Strings price_warnings(const policy::RunSettings& settings);

}  // namespace bulkhead::runner
