#include <fmt/format.h>

#include "base/held_folder.h"
#include "base/json.h"
#include "base/system.h"
#include "clone/history.h"
#include "runner/cli/commands.h"
#include "runner/cli/flag_values.h"
#include "runner/cli/run_choice.h"
#include "runner/engine/setup/cache.h"
#include "runner/record/race.h"
#include "runner/session/sweep.h"

namespace bulkhead::runner {
namespace {

std::vector<RunDir> runs_named(const std::string& id) {
  if (id.empty()) return all_run_dirs();
  const auto race = choose_race(id);
  std::vector<RunDir> runs = race ? race->attempts : std::vector{choose_run(id)};
  for (const RunDir& run : std::vector(runs)) {
    for (const records::Stage& stage : status_of(run).stages) runs.push_back(run_dir_for(stage.run_id));
  }
  return runs;
}

void sweep_temporary_folders(Invocation& call, bool dry_run) {
  base::Json& removed = call.result()["temporary_folders"] = base::Json::array();
  for (const base::Path& parent :
       {std::filesystem::temp_directory_path(), state_dir(), state_dir() / "trials"}) {
    for (const base::Path& folder : base::remove_abandoned_folders(parent, dry_run)) {
      removed.push_back(folder.string());
      call.print(base::printable(folder.string() + ": removed: a killed command left it\n"));
    }
  }
}

}  // namespace

int gc_command(Invocation& call) {
  Sweep sweep;
  const auto set_age = [&](const std::string& text) {
    sweep.older_than = text == "0" || policy::parse_duration(text) == policy::Duration(0)
                           ? policy::Duration(0)
                           : duration_value(text);
  };
  call.positional("RUN", sweep.id, "Only this run, however new it is");
  call.option("--run-id", "ID", sweep.id, "The same as RUN");
  call.option("--older-than", "7d", set_age, "Leave runs that were active more recently (7d)");
  call.flag("--unpromoted", sweep.unpromoted, "Also remove work that was never promoted");
  call.flag("--receipts", sweep.receipts, "Also remove receipts and their logs");
  call.flag("--dry-run", sweep.dry_run, "Say what would be done");
  call.examples("  bulkhead gc\n  bulkhead gc --older-than 30d --unpromoted\n");
  call.parse();

  base::Json& runs = call.result()["runs"] = base::Json::object();
  for (const RunDir& run : runs_named(sweep.id)) {
    const std::string verdict = sweep_run(run, sweep);
    if (verdict.empty()) continue;
    runs[run.id()] = verdict;
    call.print(base::printable(fmt::format("{}: {}\n", run.id(), verdict)));
  }
  if (!sweep.dry_run) sweep_races();
  if (runs.empty()) call.print("No run is old enough to remove.\n");
  if (sweep.id.empty()) sweep_temporary_folders(call, sweep.dry_run);
  if (sweep.id.empty() && !sweep.dry_run) {
    const auto unused_for = std::chrono::duration_cast<std::chrono::seconds>(sweep.older_than);
    call.result()["cache_bytes_freed"] =
        clone::collect_cache(cache_dir(), unused_for) + collect_setups(unused_for);
  }
  if (sweep.dry_run) call.print("This was a dry run: nothing was removed.\n");
  return 0;
}

}  // namespace bulkhead::runner
