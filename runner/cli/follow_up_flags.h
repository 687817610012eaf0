#pragma once

#include <string>

#include "runner/cli/invocation.h"
#include "runner/session/given_settings.h"
#include "runner/session/session.h"

namespace bulkhead::runner {

// The earlier run's settings, with the flags over them.
policy::RunSettings follow_up_settings(const EarlierRun& earlier, const GivenSettings& given);

// For `run --from ID`: gives `plan` that run's result, source and settings, with `given` laid over those.
void plan_follow_up(const Invocation& call, const std::string& id, const GivenSettings& given, NewRun& plan);

}  // namespace bulkhead::runner
