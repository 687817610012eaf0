#pragma once

#include <string>

#include "base/json_fwd.h"
#include "runner/session/session.h"

namespace bulkhead::runner {

struct ZonePlan {
  std::string command;  // what runs in it
  std::string start;    // the command line that builds it
};

// How a run would be isolated. It holds no key, and no value of a variable.
struct IsolationPlan {
  std::string runtime;
  std::string clone;
  ZonePlan agent;
  ZonePlan exec;
  base::Strings mounts;
  base::Strings blocked;
  base::Strings egress_allow;
  base::Strings egress_notes;
  std::string key_env;
  std::string credential;
};

// Starts, mints and writes nothing, and needs neither the key nor the container engine. Throws as a run
// would for a grant, a mount or a variable that can't be allowed.
IsolationPlan plan_isolation(const NewRun& run);

// The "isolation" member of --json, as it is before anything has run.
base::Json to_json(const IsolationPlan& plan);
// Safe for a terminal.
std::string describe(const IsolationPlan& plan);

}  // namespace bulkhead::runner
