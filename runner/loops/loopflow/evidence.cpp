#include "runner/loops/loopflow/evidence.h"

#include <set>
#include <utility>

namespace bulkhead::runner::loopflow {

CommandChecks& Evidence::checks_for(const Loop& loop, const Place& place, Workspace& tree) {
  return all_.emplace_back(engine_, counts_, loop, place, tree);
}

void Evidence::accept(std::vector<CommandChecks*> checks, const Workspace& tree) {
  std::erase_if(checks, [](const CommandChecks* of_loop) { return of_loop->commands().empty(); });
  if (checks.empty()) return;
  earlier_.insert(earlier_.end(), latest_.begin(), latest_.end());
  latest_ = std::move(checks);
  green_at_ = tree.commit();
  pending_ = true;
}

void Evidence::confirm_pending() {
  if (!std::exchange(pending_, false)) return;
  for (CommandChecks* checks : latest_) checks->confirm(green_at_);
}

std::optional<Ending> Evidence::confirm_result(Workspace& result) {
  for (CommandChecks* checks : latest_) {
    if (const Observation seen = pending_ ? Observation() : checks->observe(result); !seen.green) {
      return Ending{
          policy::HaltReason::objective_unverified,
          "after the work that followed it, " + seen.failure + "; give that work a `done when` too"};
    }
    checks->confirm(result.commit());
  }
  return std::nullopt;
}

base::Strings Evidence::superseded(Workspace& result) {
  std::set<std::string> tried;
  for (const CommandChecks* checks : latest_) {
    for (const Command& command : checks->commands()) tried.insert(command.script);
  }
  base::Strings failing;
  for (const CommandChecks* checks : earlier_) {
    for (const Command& command : checks->commands()) {
      if (tried.insert(command.script).second && !try_command(engine_, result, "recheck", command).green)
        failing.push_back(command.written);
    }
  }
  return failing;
}

}  // namespace bulkhead::runner::loopflow
