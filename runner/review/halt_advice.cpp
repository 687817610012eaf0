#include "runner/review/halt_advice.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace bulkhead::runner {
namespace {

using enum policy::HaltReason;

std::string progress_story(const base::Json& progress) {
  const auto counts = progress.value("failing", std::vector<std::size_t>());
  std::string story =
      counts.size() < 2 ? "" : fmt::format(" Failing tests went {}.", fmt::join(counts, ", "));
  if (const auto best = progress.value("best", base::Json::object()); best.contains("passed")) {
    story += fmt::format(" At best, {} of {} passed.", best["passed"].dump(), best["ran"].dump());
  }
  return story;
}

HaltAdvice advise_on_stall(const RunState& run) {
  const std::string proof =
      run.result.contains("known_feasible_ref")
          ? " The check is known to be passable, so try another prompt or model."
          : " The goal may be out of reach: read the failure, and change the task or the check.";
  return {"do_not_retry",
          "Do not retry: the loop had stopped getting closer, and more of it would only cost more." +
              progress_story(run.result.value("progress", base::Json::object())) + proof};
}

HaltAdvice advise_on_cap(const RunState& run) {
  const base::Json progress = run.result.value("progress", base::Json::object());
  const std::string trend = progress.value("trend", "unknown");
  if (trend == "stalled") return advise_on_stall(run);
  const std::string command = fmt::format("`bulkhead resume {}{}`", run.run_id, flag_to_raise(run.limit));
  if (trend == "improving") {
    return {"raise_limit", "Raise the limit: the loop was still getting closer." + progress_story(progress) +
                               " Go on with " + command + "."};
  }
  return {"review",
          "There is no count of failing tests to judge its progress by; --failures-cmd gives one. Read "
          "its logs, and if it was getting closer, go on with " +
              command + "."};
}

}  // namespace

std::string_view flag_to_raise(policy::Limit limit) {
  if (limit == policy::Limit::iterations) return " --max-iterations N";
  if (limit == policy::Limit::duration) return " --max-duration TIME";
  if (limit == policy::Limit::wait) return " --max-wait TIME";
  if (limit == policy::Limit::patience) return " --note TEXT";
  if (limit == policy::Limit::context) return " --context-tokens N";
  return limit == policy::Limit::spend ? " --budget-usd N" : "";
}

HaltAdvice advise_on_halt(const RunStatus& run) {
  if (run.phase == Phase::queued) return {"wait", "The run waits for another of yours to end."};
  if (run.phase == Phase::running) return {"wait", "The run is still going."};
  if (run.halt_reason == ended_unchecked) return {"review", "Nothing has checked the work. Read its diff."};
  if (run.exit_status == 0 || run.succeeded()) return {"none", "The run has finished as it should."};
  switch (run.halt_reason.value_or(interrupted)) {
    case max_iterations_reached:
    case budget_exceeded:
      return advise_on_cap(run);
    case no_progress_detected:
    case same_failure_repeated:
    case oscillation_detected:
    case same_test_regressed:
    case unsatisfiable_constraints:
    case infeasible_suspected:
      return advise_on_stall(run);
    case blocked_path_modified:
    case metric_integrity_violation:
    case reward_hacking_detected:
    case hermeticity_violation:
    case reviewer_rejected:
      return {"do_not_retry",
              "Do not retry as it is: the work broke a guard. Read its diff before you trust any of it."};
    case human_required:
    case no_actionable_tasks:
    case escalation_pending:
    case comprehension_debt_exceeded:
    case cost_anomaly:
      return {"review", "The run needs a person's decision; more iterations would not help."};
    case interrupted:
    case heartbeat_stale:
    case provider_unavailable:
    case execution_failure:
      return {"resume", "This says nothing of the task. Once the cause is gone, `bulkhead resume` goes on."};
    default:
      return {
          "mend_setup",
          "The fault is in the check, the settings or the host, not in the agent's work. Mend that first."};
  }
}

}  // namespace bulkhead::runner
