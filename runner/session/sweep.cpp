#include "runner/session/sweep.h"

#include <fcntl.h>

#include <optional>
#include <vector>

#include "base/system.h"
#include "clone/removal.h"
#include "clone/repository.h"
#include "runner/engine/turn_folder.h"
#include "runner/record/iteration_commits.h"
#include "runner/record/race.h"
#include "runner/session/halting.h"

namespace bulkhead::runner {
namespace {

struct Disposal {
  std::vector<base::Path> paths;
  std::string verdict;         // for the user; empty when there is nothing to say
  base::Strings only_commits;  // when set, the repository keeps only what these need
};

bool lost_to_a_promoted_attempt(const RunState& state) {
  const auto race = race_of(state);
  return race &&
         std::ranges::any_of(race->attempts, [](const RunDir& other) { return exists(other.promoted()); });
}

// Whether the race or run that it is part of is being driven, and may still want it.
bool is_wanted_by_its_whole(const RunState& state) {
  if (!state.part) return false;
  return RunLock::holder(state.is_stage() ? run_dir_for(state.part->of) : race_folder(state.part->of))
      .has_value();
}

// A run that crashed or can be resumed may yet give a result.
bool holds_unpromoted_work(const RunDir& run, const RunState& state) {
  if (!exists(run.repository())) return false;
  // A stage's work lives on in its run's commits.
  if (state.is_stage()) {
    const RunDir whole = run_dir_for(state.part->of);
    return whole.recorded() && holds_unpromoted_work(whole, status_of(whole));
  }
  if (!exists(run.promoted()) && lost_to_a_promoted_attempt(state)) return false;
  if (exists(run.promoted()) && load_json(run.promoted())["commit"] == state.commit) return false;
  return state.commit != state.base_commit || state.can_resume();
}

base::Strings commits_to_keep(const RunDir& run, const RunState& state) {
  if (state.can_resume()) return {};
  base::Strings commits{state.commit};
  // Of a run that failed, any attempt may be the one worth having.
  if (state.halt_reason == policy::HaltReason::success_condition_met) return commits;
  const auto repository = clone::Repository::open(run.repository());
  for (const auto& [iteration, commit] : iteration_commits(run)) {
    if (repository->holds(commit, state.base_commit)) commits.push_back(commit);
  }
  return commits;
}

Disposal plan_disposal(const RunDir& run, const Sweep& sweep) {
  if (!run.recorded()) return {{run.path}, "removed: it never started"};
  const RunState state = status_of(run);
  if (is_wanted_by_its_whole(state))
    return {{}, sweep.id.empty() ? "" : "kept: " + state.part->of + " is running"};
  if (has_open_turn(run) && !sweep.unpromoted)
    return {{}, "kept: its last turn's edits are not recorded; `resume` it"};
  const auto updated = base::parse_timestamp(state.updated);
  const bool old =
      !sweep.id.empty() || (updated && std::chrono::system_clock::now() - *updated >= sweep.older_than);
  if (!old) return {{run.scratch()}, ""};
  if (!sweep.unpromoted && holds_unpromoted_work(run, state)) {
    return {{run.scratch()},
            "kept: its work is not promoted (--unpromoted removes it)",
            commits_to_keep(run, state)};
  }
  // These two go first, so that a crash leaves no run that is recorded but incomplete.
  if (sweep.receipts) return {{run.summary(), run.journal(), run.path}, "removed, with its receipt"};
  return {{run.scratch(), run.repository(), run.outputs(), run.console(), run.holdout()},
          exists(run.repository()) ? "removed its commits and output; kept its receipt and logs" : ""};
}

}  // namespace

std::string sweep_run(const RunDir& run, const Sweep& sweep) {
  // A run's own lock goes with its folder, so it can't keep two sweeps apart.
  const base::Fd one_at_a_time = base::open_locked(runs_dir(), O_RDONLY | O_DIRECTORY);
  if (!exists(run.path)) return "";
  std::optional<RunLock> lock;
  try {
    lock.emplace(run);
  } catch (const policy::Halt&) {
    return sweep.id.empty() ? "" : "kept: it is running";
  }
  if (!sweep.dry_run && run.recorded() && has_open_turn(run) && !status_of(run).halt_reason)
    recover_crashed_run(run);
  const Disposal disposal = plan_disposal(run, sweep);
  if (!sweep.dry_run) {
    for (const auto& path : disposal.paths) clone::remove_large_tree(path);
    if (!disposal.only_commits.empty())
      clone::Repository::open(run.repository())->keep_only(disposal.only_commits);
  }
  return disposal.verdict;
}

void sweep_races() {
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator(races_dir(), missing)) {
    const RunDir folder{entry.path()};
    if (!RunLock::holder(folder) && !find_race(folder.id())) base::remove_tree(folder.path);
  }
}

}  // namespace bulkhead::runner
