#pragma once

#include "policy/zone.h"
#include "runner/cli/invocation.h"

namespace bulkhead::runner {

// Parsing then sets only the fields whose flags are given, and adds to the lists.
void add_zone_flags(Invocation& call, policy::ZonePolicy& zones);

}  // namespace bulkhead::runner
