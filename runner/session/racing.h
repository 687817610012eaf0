#pragma once

#include <functional>
#include <vector>

#include "runner/record/race.h"
#include "runner/session/crew.h"

// Starting and resuming a race. Both return once every attempt has halted, and throw only if none could
// begin. `recorded` is called once the race can be stopped and resumed.
namespace bulkhead::runner {

struct NewRace {
  std::vector<policy::RunSettings> attempts;
  bool finish_all = false;
};

struct RaceEnd {
  Race race;
  std::optional<base::Interrupted> signal;  // that stopped it
};

using RaceRecorded = std::function<void(const Race&)>;

// `plan` gives the id and the source. A race that could not begin leaves nothing behind.
RaceEnd start_race(const NewRun& plan, const NewRace& wanted, const RaceRecorded& recorded);

// `orders` gives nothing for an attempt that is to stay as it is.
using AttemptOrders = std::function<std::optional<CrewMember>(const RunStatus&)>;
RaceEnd resume_race(const Race& race, const AttemptOrders& orders, const RaceRecorded& recorded);

}  // namespace bulkhead::runner
