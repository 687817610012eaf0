#pragma once

#include "runner/cli/run_command.h"
#include "runner/session/given_settings.h"

// What `run`, `resume`, `status` and `stop` do for a race.
namespace bulkhead::runner {

// `--attempts`, and `--agent`, which may be repeated for it.
class RaceFlags {
 public:
  explicit RaceFlags(Invocation& call);

  // Whether the flag is one of `run` that this class does not declare.
  static bool leaves(const policy::Setting& setting);
  // After parsing.
  void give_first_agent(GivenSettings& given) const;
  // Adds the race, if one was asked for, to a request that is complete for the first agent. `beneath` is what
  // its settings were before any layer.
  void plan(RunRequest& request, const policy::RunSettings& beneath, const GivenSettings& given) const;

 private:
  std::size_t count_ = 0;
  bool finish_all_ = false;
  base::Strings agents_;
};

// These drive it to its end, report it, and return the exit status.
int follow_new_race(Invocation& call, const RunRequest& request);
int follow_resumed_race(Invocation& call, const Race& race, bool detach, const AttemptOrders& orders);

void show_race(Invocation& call, const Race& race);
void stop_race(const Race& race);

// The process of one attempt or stage: see crew.h.
int crew_member_command(Invocation& call);

}  // namespace bulkhead::runner
