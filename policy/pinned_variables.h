#pragma once

#include "policy/hermetic.h"

namespace bulkhead::policy {

// NAME=VALUE for each variable that holds a zone's seed, time zone or locale still. None is the host's.
base::Strings pinned_variables(const HermeticSettings& hermetic);

}  // namespace bulkhead::policy
