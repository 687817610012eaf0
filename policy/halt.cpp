#include "policy/halt.h"

#include <algorithm>
#include <array>

namespace bulkhead::policy {
namespace {

struct HaltClass {
  HaltReason reason;
  std::string_view name;
  int exit_status;
  bool resumable;
};

using enum HaltReason;
constexpr auto kHaltClasses = std::to_array<HaltClass>({
    {success_condition_met, "success_condition_met", 0, false},
    {human_required, "human_required", 11, true},
    {no_actionable_tasks, "no_actionable_tasks", 11, false},
    {max_iterations_reached, "max_iterations_reached", 12, true},
    {blocked_path_modified, "blocked_path_modified", 13, false},
    {metric_integrity_violation, "metric_integrity_violation", 13, false},
    {reward_hacking_detected, "reward_hacking_detected", 13, false},
    {credential_scope_invalid, "credential_scope_invalid", 13, false},
    {objective_unverified, "objective_unverified", 13, false},
    {check_flaky, "check_flaky", 14, false},
    {check_not_deterministic, "check_not_deterministic", 14, false},
    {check_has_side_effects, "check_has_side_effects", 14, false},
    {check_not_hermetic, "check_not_hermetic", 14, false},
    {hermeticity_violation, "hermeticity_violation", 14, false},
    {check_inadequate, "check_inadequate", 15, false},
    {escalation_pending, "escalation_pending", 16, true},
    {reviewer_rejected, "reviewer_rejected", 16, false},
    {no_progress_detected, "no_progress_detected", 17, false},
    {same_failure_repeated, "same_failure_repeated", 17, false},
    {oscillation_detected, "oscillation_detected", 17, false},
    {same_test_regressed, "same_test_regressed", 17, false},
    {unsatisfiable_constraints, "unsatisfiable_constraints", 17, false},
    {infeasible_suspected, "infeasible_suspected", 17, false},
    {budget_exceeded, "budget_exceeded", 18, true},
    {cost_anomaly, "cost_anomaly", 18, true},
    {heartbeat_stale, "heartbeat_stale", 19, true},
    {model_drift_detected, "model_drift_detected", 19, false},
    {comprehension_debt_exceeded, "comprehension_debt_exceeded", 19, true},
    {context_budget_unsatisfiable, "context_budget_unsatisfiable", 19, false},
    {invariant_failed, "invariant_failed", 20, false},
    {workspace_invalid, "workspace_invalid", 30, true},
    {isolation_unsatisfiable, "isolation_unsatisfiable", 30, true},
    {execution_failure, "execution_failure", 40, true},
    {provider_unavailable, "provider_unavailable", 40, true},
    {internal_error, "internal_error", 50, true},
    {ended_unchecked, "ended_unchecked", 0, false},
    {interrupted, "interrupted", 130, true},
});
static_assert(kHaltClasses.size() == static_cast<std::size_t>(interrupted) + 1);

const HaltClass& class_of(HaltReason reason) {
  return *std::ranges::find(kHaltClasses, reason, &HaltClass::reason);
}

}  // namespace

std::string_view name(HaltReason reason) {
  return class_of(reason).name;
}

std::optional<HaltReason> parse_halt_reason(std::string_view name) {
  const auto* found = std::ranges::find(kHaltClasses, name, &HaltClass::name);
  if (found == kHaltClasses.end()) return std::nullopt;
  return found->reason;
}

int exit_status(HaltReason reason) {
  return class_of(reason).exit_status;
}

bool resumable(HaltReason reason) {
  return class_of(reason).resumable;
}

}  // namespace bulkhead::policy
