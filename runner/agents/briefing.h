#pragma once

#include <string>

#include "base/system.h"
#include "runner/agents/harness.h"
#include "runner/agents/instructions/bundle.h"

namespace bulkhead::runner {

// Where the zone must show a briefing's files. The agent's command copies them from there.
inline constexpr const char* kInstructionsFolder = "/run/bulkhead/instructions";

struct Briefing {
  instructions::Bundle bundle;
  base::Environment env;
};

// Where a turn is about to start.
struct TurnPlace {
  clone::Repository& repository;
  std::string commit;
  base::Path work;  // a checkout of it, in which no zone is alive
  std::string cwd;
};

// For an agent that takes instructions. `operators_folder` may be empty. Throws policy::Halt for a work
// tree whose code that agent would run by itself.
Briefing brief(const AgentCall& call, const TurnPlace& place, const std::string& operators_folder);

}  // namespace bulkhead::runner
