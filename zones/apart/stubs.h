#pragma once

#include <string_view>

#include "base/fd.h"
#include "zones/native/protocol.h"

// What the two inits do so that an agent finds stubs. All act on the caller's own zone.
namespace bulkhead::zones {

// The names, among those that cross, of the programs on this PATH.
base::Strings programs_on_offer(std::string_view search);
// The real paths of the programs that the stub must be mounted over.
base::Strings programs_to_cover(std::string_view search);

// Makes the agent's home and the links, and returns the open kAgentStartFile.
base::Fd furnish_agent_zone(StepPlan& step);
base::Fd listen_for_stubs();
void furnish_command_zone();

}  // namespace bulkhead::zones
