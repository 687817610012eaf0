#include "runner/session/racing.h"

#include <algorithm>

#include "runner/session/halting.h"

namespace bulkhead::runner {
namespace {

void refuse_used_id(const RunDir& folder) {
  if (run_dir_for(folder.id()).recorded() || find_race(folder.id())) {
    throw policy::UsageError("there is already a run " + folder.id() +
                             "; choose another --run-id, or `bulkhead resume " + folder.id() + "`");
  }
}

// The source is read once, so all have the very same baseline, whatever happens to it meanwhile.
void record_attempts(Race& race, NewRun plan, const NewRace& wanted) {
  for (const policy::RunSettings& settings : wanted.attempts) {
    const int number = static_cast<int>(race.attempts.size()) + 1;
    plan.id = race.id() + "-" + std::to_string(number);
    plan.settings = settings;
    plan.part = records::Part{race.id(), number};
    race.attempts.push_back(record_run(plan));
    share_budget(race.folder, race.attempts.back());
    plan.copy_of = race.attempts.front();
    plan.prepare = nullptr;
  }
  race.store();
}

RaceEnd drive_attempts(const Race& race, const std::vector<CrewMember>& members) {
  const auto wins = [&](const RunStatus& attempt) { return !race.finish_all && attempt.succeeded(); };
  return {race, drive_crew(members, {wins})};
}

}  // namespace

RaceEnd start_race(const NewRun& plan, const NewRace& wanted, const RaceRecorded& recorded) {
  Race race{.folder = race_folder(plan.id), .finish_all = wanted.finish_all};
  refuse_used_id(race.folder);
  base::make_private_dirs(race.folder.path);
  const RunLock lock(race.folder);
  refuse_used_id(race.folder);
  try {
    // An earlier race of this name may have left its tally.
    remove(race.folder.shared_spend());
    record_attempts(race, plan, wanted);
  } catch (...) {
    for (const RunDir& attempt : race.attempts) base::remove_tree(attempt.path);
    base::remove_tree(race.folder.path);
    throw;
  }
  recorded(race);
  std::vector<CrewMember> members;
  members.reserve(race.attempts.size());
  for (const RunDir& attempt : race.attempts) members.push_back({attempt, stored_settings(attempt)});
  return drive_attempts(race, members);
}

RaceEnd resume_race(const Race& race, const AttemptOrders& orders, const RaceRecorded& recorded) {
  const RunLock lock(race.folder);
  std::ranges::for_each(race.attempts, await_leftover);
  const bool won = !race.finish_all && std::ranges::any_of(race.attempts, [](const RunDir& attempt) {
    return status_of(attempt).succeeded();
  });
  std::vector<CrewMember> members;
  for (const RunDir& attempt : race.attempts) {
    const RunStatus status = status_of(attempt);
    if (won) {
      record_halt_of_crashed_run(attempt, {policy::HaltReason::interrupted, "another attempt succeeded"});
    } else if (auto member = orders(status)) {
      prepare_host(member->settings, attempt, status.source);
      members.push_back(std::move(*member));
    }
  }
  if (members.empty()) return {race};
  recorded(race);
  return drive_attempts(race, members);
}

}  // namespace bulkhead::runner
