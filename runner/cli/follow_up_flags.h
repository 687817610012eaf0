#pragma once

#include <string>

#include "runner/cli/invocation.h"
#include "runner/session/given_settings.h"
#include "runner/session/session.h"

namespace bulkhead::runner {

// For `run --from ID`: gives `plan` that run's result, source and settings, with `given` laid over those.
void plan_follow_up(const Invocation& call, const std::string& id, const GivenSettings& given, NewRun& plan);

}  // namespace bulkhead::runner
