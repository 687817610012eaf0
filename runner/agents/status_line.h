#pragma once

#include <string_view>

#include "policy/halt.h"

namespace bulkhead::runner {

// What an agent says of its own work. It can withhold success, and never grant it.
enum class AgentStatus { done, more_to_do, blocked };

// By the reply's last line. With no such line, the agent is done.
AgentStatus status_in(std::string_view reply);
// For a reply that says "blocked".
policy::Halt agent_blocked(std::string_view reply);

}  // namespace bulkhead::runner
