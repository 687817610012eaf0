#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace bulkhead::policy {

// Why a run stopped. The names are the stable interface; the exit status is their coarse class.
enum class HaltReason {
  success_condition_met,
  human_required,
  no_actionable_tasks,
  max_iterations_reached,
  blocked_path_modified,
  metric_integrity_violation,
  reward_hacking_detected,
  credential_scope_invalid,
  objective_unverified,
  check_flaky,
  check_not_deterministic,
  check_has_side_effects,
  check_not_hermetic,
  hermeticity_violation,
  check_inadequate,
  escalation_pending,
  reviewer_rejected,
  no_progress_detected,
  same_failure_repeated,
  oscillation_detected,
  same_test_regressed,
  unsatisfiable_constraints,
  infeasible_suspected,
  budget_exceeded,
  cost_anomaly,
  heartbeat_stale,
  model_drift_detected,
  comprehension_debt_exceeded,
  context_budget_unsatisfiable,
  invariant_failed,
  workspace_invalid,
  isolation_unsatisfiable,
  execution_failure,
  provider_unavailable,
  internal_error,
  ended_unchecked,
  interrupted,
};

std::string_view name(HaltReason reason);
std::optional<HaltReason> parse_halt_reason(std::string_view name);
int exit_status(HaltReason reason);
// Whether `resume` may carry on after it, once its cause is dealt with.
bool resumable(HaltReason reason);

// The cap that a run has met. One reason covers several, each with a remedy of its own.
enum class Limit { none, iterations, duration, spend, daily_spend, wait, patience, context };

// Stops a run, or refuses to start one. The message names the cause and the remedy.
class Halt : public std::runtime_error {
 public:
  Halt(HaltReason reason, const std::string& message, Limit limit = Limit::none)
      : std::runtime_error(message), reason_(reason), limit_(limit) {}
  HaltReason reason() const { return reason_; }
  Limit limit() const { return limit_; }

 private:
  HaltReason reason_;
  Limit limit_;
};

// A flag or value that makes no sense. The message names the cause and the remedy.
class UsageError : public std::runtime_error {
 public:
  static constexpr int kExitStatus = 2;
  using std::runtime_error::runtime_error;
};

}  // namespace bulkhead::policy
