#pragma once

#include <vector>

#include "base/channel.h"
#include "zones/kernel/landlock.h"
#include "zones/native/launcher/identity.h"
#include "zones/native/protocol.h"

namespace bulkhead::zones {

// What each zone inherits from the launcher.
struct Prepared {
  RootPlan plan;
  Identity identity;
  base::Fd host_mounts;
};

// The life of a zone's PID 1, which is born in new mount and pid namespaces. It builds the zone, waits for
// a step, runs that, and reports. `cgroup_tasks` are the cgroup v1 groups that it has yet to join.
// `network` is a namespace made for this zone alone, or empty.
void run_init(Prepared& prepared, const base::Channel& controller, const ProcessLimits& limits,
              std::vector<base::Fd> cgroup_tasks, base::Fd network);

// The parts of that life which a container's init shares.

// Sends Report::ready. `places` are the zone's /proc, and then its scratch file systems.
void announce(const base::Channel& controller, std::vector<int> places);
// Throws for an agent's zone that could execute what its commands write.
Landlock zone_ruleset(const StepPlan& step);
// The command inherits this confinement from init, so a zone gains nothing by taking init over.
void confine_init(Landlock landlock, const ProcessLimits& limits, bool forbid_setuid);
// For the programs that find a limit nowhere but in a cgroup, where there is none.
void tell_of_limits(StepPlan& step, const ProcessLimits& limits);
// Hands over the step's sockets, runs its services and its command, and reports. `shared` are the mounts
// for the agent's zone, in that of its commands.
void serve_step(const base::Channel& controller, StepPlan step, std::vector<base::Fd> streams,
                std::vector<base::Fd> shared = {});

}  // namespace bulkhead::zones
