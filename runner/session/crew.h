#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/interrupts.h"
#include "runner/record/status.h"
#include "runner/session/session.h"

// Recorded runs that are driven at once, each by a process of its own: a race's attempts, or a group's
// parallel stages.
namespace bulkhead::runner {

// The command line's word for such a process. It is for bulkhead's own use, so no help names it.
inline constexpr std::string_view kCrewCommand = "crew-member";

struct CrewMember {
  RunDir run;
  policy::RunSettings settings;  // in place of its stored ones
  std::string note;
  base::Json brief;  // for a stage's driver
};

struct CrewWatch {
  std::function<bool(const RunStatus&)> ends_the_rest;  // asked of each as it halts
  std::function<void()> while_waiting;                  // may be empty; several times a second
};

// Makes `member` spend from the budget that is kept in `keeper`'s folder, or that `keeper` shares in turn.
void share_budget(const RunDir& keeper, const RunDir& member);
// Waits for the process that an earlier session left with that run, which is already on its way out.
void await_leftover(const RunDir& run);

// Resumes them all, and returns once each has halted and been signed. A signal stops them, and is
// returned, so that their work can still be gathered. They stop too if this process dies.
std::optional<base::Interrupted> drive_crew(const std::vector<CrewMember>& members, const CrewWatch& watch);

// For a member's own process: what drive_crew asks of it.
CrewMember receive_orders();

}  // namespace bulkhead::runner
