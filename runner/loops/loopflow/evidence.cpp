#include "runner/loops/loopflow/evidence.h"

#include <algorithm>
#include <set>
#include <utility>

namespace bulkhead::runner::loopflow {

CommandChecks& Evidence::checks_for(const Loop& loop, const Place& place, Workspace& tree) {
  return all_.emplace_back(run_.engine(), loop, place, tree);
}

void Evidence::accept(std::vector<CommandChecks*> checks, const Workspace& tree) {
  std::erase_if(checks, [](const CommandChecks* of_loop) { return of_loop->commands().empty(); });
  if (checks.empty()) return;
  earlier_.insert(earlier_.end(), latest_.begin(), latest_.end());
  latest_ = std::move(checks);
  green_at_ = tree.commit();
  pending_ = true;
}

Assessor::Assessment Evidence::assess(const std::string& commit) const {
  std::vector<Oracle*> oracles;
  for (CommandChecks* checks : latest_) std::ranges::copy(checks->oracles(), std::back_inserter(oracles));
  return run_.assessor().assess(oracles, commit);
}

void Evidence::confirm_pending() {
  if (!std::exchange(pending_, false)) return;
  const Assessor::Assessment assessment = assess(green_at_);
  if (const auto& failure = assessment.failure) throw policy::Halt(failure->reason, failure->message);
  earlier_review_.insert(earlier_review_.end(), assessment.review.begin(), assessment.review.end());
}

std::optional<Ending> Evidence::confirm_result(Workspace& result) {
  for (CommandChecks* checks : latest_) {
    if (const Observation seen = pending_ ? Observation() : checks->observe(result); !seen.green) {
      return Ending{
          policy::HaltReason::objective_unverified,
          "after the work that followed it, " + seen.failure + "; give that work a `done when` too"};
    }
  }
  Assessor::Assessment assessment = assess(result.commit());
  for (const records::ReviewItem& item : earlier_review_) {
    const auto same = [&](const records::ReviewItem& other) { return describe(other) == describe(item); };
    if (std::ranges::none_of(assessment.review, same)) assessment.review.push_back(item);
  }
  const Conclusion end = run_.assessor().conclude(assessment, "");
  if (end.reason == policy::HaltReason::success_condition_met) return std::nullopt;
  return Ending{end.reason, end.message};
}

base::Strings Evidence::superseded(Workspace& result) {
  std::set<std::string> tried;
  for (const CommandChecks* checks : latest_) {
    for (const Command& command : checks->commands()) tried.insert(command.script);
  }
  base::Strings failing;
  for (const CommandChecks* checks : earlier_) {
    for (const Command& command : checks->commands()) {
      if (tried.insert(command.script).second &&
          !try_command(run_.engine(), result, "recheck", command).green)
        failing.push_back(command.written);
    }
  }
  return failing;
}

}  // namespace bulkhead::runner::loopflow
