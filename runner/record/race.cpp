#include "runner/record/race.h"

#include <algorithm>

#include "runner/record/codec.h"

namespace bulkhead::runner {
namespace {

constexpr const char* kRaceFile = "race.json";

base::Json row_of(const Contender& attempt, std::size_t rank) {
  const RunStatus& run = attempt.status;
  return {{"attempt", run.part ? run.part->attempt : 0},
          {"rank", rank},
          {"run_id", run.run_id},
          {"agent", attempt.agent},
          {"halt_reason", codec::to_json(run.halt_reason)},
          {"commit", run.commit},
          {"cost", codec::to_json(run.whole_cost())},
          {"iteration", run.iteration},
          {"failures", codec::to_json(attempt.failures)},
          {"changed_lines", codec::to_json(attempt.changed_lines)}};
}

}  // namespace

bool Race::live() const {
  const auto is_held = [](const RunDir& run) { return RunLock::holder(run).has_value(); };
  return is_held(folder) || std::ranges::any_of(attempts, is_held);
}

std::vector<Contender> Race::ranked() const {
  std::vector<Contender> contenders;
  std::ranges::transform(attempts, std::back_inserter(contenders), Contender::of);
  std::ranges::stable_sort(contenders, outranks);
  return contenders;
}

void Race::store() const {
  base::Strings ids;
  std::ranges::transform(attempts, std::back_inserter(ids), &RunDir::id);
  store_json(folder.path / kRaceFile, {{"attempts", ids}, {"finish_all", finish_all}});
}

base::Path races_dir() {
  return state_dir() / "races";
}

RunDir race_folder(const std::string& id) {
  return {races_dir() / run_dir_for(id).id()};
}

std::optional<Race> find_race(const std::string& id) {
  Race race{race_folder(id)};
  const auto stored = load_json_if_present(race.folder.path / kRaceFile);
  if (!stored) return std::nullopt;
  race.finish_all = Field(*stored)["finish_all"].flag();
  for (const std::string& attempt : Field(*stored)["attempts"].texts()) {
    if (RunDir run = run_dir_for(attempt); run.recorded()) race.attempts.push_back(std::move(run));
  }
  return race.attempts.empty() ? std::nullopt : std::optional(std::move(race));
}

std::optional<Race> race_of(const RunState& run) {
  return run.part && !run.is_stage() ? find_race(run.part->of) : std::nullopt;
}

std::string latest_id() {
  const RunDir run = latest_run();
  const auto race = race_of(status_of(run));
  return race ? race->id() : run.id();
}

std::optional<Race> choose_race(const std::string& id) {
  const std::string meant = id.empty() ? latest_id() : id;
  return run_dir_for(meant).recorded() ? std::nullopt : find_race(meant);
}

base::Json summary_of(const Race& race, const std::vector<Contender>& ranked) {
  base::Json summary = ranked.front().status.to_json();
  records::Cost cost;
  std::vector<base::Json> rows;
  for (const Contender& attempt : ranked) {
    add_cost(cost, attempt.status.whole_cost());
    rows.push_back(row_of(attempt, rows.size() + 1));
  }
  std::ranges::sort(rows, {}, [](const base::Json& row) { return Field(row)["attempt"].count(); });
  summary.update({{"race", race.id()}, {"cost", codec::to_json(cost)}, {"attempts", rows}});

  const bool live = race.live();
  if (live || std::ranges::any_of(ranked, [](const Contender& one) { return !one.status.halt_reason; })) {
    summary.update({{"run_id", race.id()},
                    {"phase", live ? "running" : "crashed"},
                    {"halt_reason", nullptr},
                    {"exit_status", nullptr},
                    {"receipt", nullptr}});
  }
  return summary;
}

}  // namespace bulkhead::runner
