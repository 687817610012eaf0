#pragma once

#include <vector>

#include "base/channel.h"
#include "zones/native/launcher/identity.h"
#include "zones/native/protocol.h"

namespace bulkhead::zones {

// What each zone inherits from the launcher.
struct Prepared {
  explicit Prepared(RootPlan root_plan);

  RootPlan plan;
  Identity identity;
  base::Fd host_mounts;
};

// The life of a zone's PID 1, which is born in new mount and pid namespaces. It builds the zone, waits for
// a step, runs that, and reports. `cgroup_tasks` are the cgroup v1 groups that it has yet to join.
void run_init(Prepared& prepared, const base::Channel& controller, const ProcessLimits& limits,
              std::vector<base::Fd> cgroup_tasks);

}  // namespace bulkhead::zones
