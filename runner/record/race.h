#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runner/record/ranking.h"

namespace bulkhead::runner {

// Attempts at one task. Each is a run of its own; the race has only their list, their budget and a lock.
struct Race {
  // Its lock is held by whoever waits for the attempts, so a race is stopped as a run is.
  RunDir folder;
  std::vector<RunDir> attempts;  // in order, but for any that `gc` has removed
  bool finish_all = false;       // even after one has succeeded

  std::string id() const { return folder.id(); }
  bool live() const;
  // The best first.
  std::vector<Contender> ranked() const;
  void store() const;
};

base::Path races_dir();
// Where the race with this id is or would be.
RunDir race_folder(const std::string& id);
std::optional<Race> find_race(const std::string& id);
// Nothing for a run that is no attempt.
std::optional<Race> race_of(const RunState& run);
// The id of this repository's latest run or, if that is an attempt, of its race.
std::string latest_id();
// The race with that id or, for an empty one, that of this repository's latest run.
std::optional<Race> choose_race(const std::string& id);

// For --json: the best attempt's summary, with the whole cost and a row for each attempt. Until all have
// halted, it has the race's own id and no halt.
base::Json summary_of(const Race& race, const std::vector<Contender>& ranked);

}  // namespace bulkhead::runner
