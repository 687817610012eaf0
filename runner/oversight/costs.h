#pragma once

#include <optional>
#include <vector>

#include "policy/oversight.h"
#include "runner/record/event.h"

namespace bulkhead::runner {

struct CostTerms {
  double agent_tokens = 0;
  double judge = 0;
  double checks = 0;

  double total() const { return agent_tokens + judge + checks; }
};

// What each iteration cost, from the records of its steps.
class IterationCosts {
 public:
  explicit IterationCosts(const policy::CostSettings& settings) : settings_(settings) {}

  void take(const Event& event);
  // Nothing unless the latest iteration was an anomaly, or the cost of checks has taken the run past its
  // budget.
  std::optional<policy::Halt> objection(double budget_usd) const;

  const CostTerms& terms() const { return terms_; }
  const std::vector<double>& by_iteration() const { return by_iteration_; }

 private:
  policy::CostSettings settings_;
  CostTerms terms_;
  std::vector<double> by_iteration_;
};

}  // namespace bulkhead::runner
