#include "runner/oversight/costs.h"

#include <fmt/format.h>

#include "policy/halt.h"
#include "runner/oversight/judge.h"

namespace bulkhead::runner {

void IterationCosts::take(const Event& event) {
  if (event.as<records::Iteration>() != nullptr) by_iteration_.push_back(0);
  const auto* step = event.as<records::Step>();
  if (step == nullptr) return;
  const double tokens = step->cost ? step->cost->usd : 0;
  const double hours = static_cast<double>(step->duration_ms) / 36e5;
  const double time = step->zone == policy::Zone::exec ? hours * settings_.check_usd_per_hour : 0;
  (step->role == kJudgeRole ? terms_.judge : terms_.agent_tokens) += tokens;
  terms_.checks += time;
  if (!by_iteration_.empty()) by_iteration_.back() += tokens + time;
}

std::optional<policy::Halt> IterationCosts::objection(double budget_usd) const {
  // The proxy holds the model's share to the budget, but can't know of this one.
  if (terms_.checks > 0 && terms_.total() >= budget_usd) {
    return policy::Halt(
        policy::HaltReason::budget_exceeded,
        fmt::format(
            "with {} for its checks the run has used its {}; `resume` with a higher --budget-usd goes on",
            policy::format_usd(terms_.checks), policy::format_usd(budget_usd)),
        policy::Limit::spend);
  }
  if (by_iteration_.empty()) return std::nullopt;
  const auto threshold =
      policy::anomaly_threshold(std::span(by_iteration_).first(by_iteration_.size() - 1), settings_);
  if (!threshold || by_iteration_.back() <= *threshold) return std::nullopt;
  return policy::Halt(
      policy::HaltReason::cost_anomaly,
      fmt::format("the last iteration cost {}, where the earlier ones suggest at most {}; see `inspect-cost`",
                  policy::format_usd(by_iteration_.back()), policy::format_usd(*threshold)));
}

}  // namespace bulkhead::runner
