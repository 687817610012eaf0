#include <fmt/format.h>

#include "base/json.h"
#include "base/system.h"
#include "clone/history.h"
#include "runner/cli/commands.h"
#include "runner/cli/flag_values.h"
#include "runner/cli/run_choice.h"
#include "runner/engine/summary.h"

namespace bulkhead::runner {
namespace {

struct Sweep {
  std::string id;
  policy::Duration older_than = std::chrono::days(7);
  bool unpromoted = false;
  bool receipts = false;
  bool dry_run = false;
};

struct Disposal {
  std::vector<base::Path> paths;
  std::string verdict;      // for the user; empty when there is nothing to say
  std::string only_commit;  // when set, the repository keeps only what this commit needs
};

// A run that crashed or can be resumed may yet give a result.
bool holds_unpromoted_work(const RunDir& run, const base::Json& summary) {
  if (!exists(run.repository())) return false;
  if (exists(run.promoted()) && load_json(run.promoted())["commit"] == summary["commit"]) return false;
  return summary["commit"] != summary["base_commit"] || can_resume(summary);
}

Disposal plan_disposal(const RunDir& run, const Sweep& sweep) {
  if (!run.recorded()) return {{run.path}, "removed: it never started"};
  const base::Json summary = current_summary(run);
  const auto updated = base::parse_timestamp(summary["updated"]);
  const bool old =
      !sweep.id.empty() || (updated && std::chrono::system_clock::now() - *updated >= sweep.older_than);
  if (!old) return {{run.scratch()}, ""};
  if (!sweep.unpromoted && holds_unpromoted_work(run, summary)) {
    return {{run.scratch()},
            "kept: its work is not promoted (--unpromoted removes it)",
            can_resume(summary) ? "" : summary["commit"].get<std::string>()};
  }
  // The summary goes first, so that a crash leaves no run that is recorded but incomplete.
  if (sweep.receipts) return {{run.summary(), run.path}, "removed, with its receipt"};
  return {{run.scratch(), run.repository(), run.outputs(), run.console()},
          exists(run.repository()) ? "removed its commits and output; kept its receipt and logs" : ""};
}

std::string sweep_run(const RunDir& run, const Sweep& sweep) {
  std::optional<RunLock> lock;
  try {
    lock.emplace(run);
  } catch (const policy::Halt&) {
    return sweep.id.empty() ? "" : "kept: it is running";
  }
  const Disposal disposal = plan_disposal(run, sweep);
  if (!sweep.dry_run) {
    for (const auto& path : disposal.paths) base::remove_tree(path);
    if (!disposal.only_commit.empty()) open_repository(run)->keep_only({disposal.only_commit});
  }
  return disposal.verdict;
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
  for (const RunDir& run : sweep.id.empty() ? all_run_dirs() : std::vector{choose_run(sweep.id)}) {
    const std::string verdict = sweep_run(run, sweep);
    if (verdict.empty()) continue;
    runs[run.id()] = verdict;
    call.print(base::printable(fmt::format("{}: {}\n", run.id(), verdict)));
  }
  if (runs.empty()) call.print("No run is old enough to remove.\n");
  if (sweep.id.empty() && !sweep.dry_run) {
    const auto unused_for = std::chrono::duration_cast<std::chrono::seconds>(sweep.older_than);
    call.result()["cache_bytes_freed"] = clone::collect_cache(cache_dir(), unused_for);
  }
  if (sweep.dry_run) call.print("This was a dry run: nothing was removed.\n");
  return 0;
}

}  // namespace bulkhead::runner
