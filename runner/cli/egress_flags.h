#pragma once

#include "policy/egress.h"
#include "runner/cli/invocation.h"

namespace bulkhead::runner {

// Declares the flags that say where a zone may connect. `settings` must outlive the parsing.
void add_egress_flags(Invocation& call, policy::EgressSettings& settings);
// Those of them that say how an allowed host is reached.
void add_route_flags(Invocation& call, policy::EgressSettings& settings);

}  // namespace bulkhead::runner
