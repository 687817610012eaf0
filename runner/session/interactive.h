#pragma once

#include "policy/settings.h"
#include "runner/session/given_settings.h"

namespace bulkhead::runner {

// For an interactive run: throws policy::UsageError for what it can't honour. Does nothing for another.
void settle_interactive(policy::RunSettings& settings, const GivenSettings& flags);

}  // namespace bulkhead::runner
