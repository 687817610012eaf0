#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "base/text_file.h"
#include "runner/cli/commands.h"
#include "runner/cli/flag_values.h"
#include "runner/cli/run_choice.h"
#include "runner/oversight/costs.h"
#include "runner/record/journal.h"
#include "runner/session/session.h"

namespace bulkhead::runner {
namespace {

void read_cost_ledger(const std::string& path, std::vector<double>& costs) {
  const auto text = base::read_file_if_present(path);
  if (!text) throw policy::UsageError("there is no such file");
  int number = 0;
  for (const auto line : base::file_lines(*text)) {
    ++number;
    const std::string entry(base::trim(line.substr(0, line.find('#'))));
    try {
      if (!entry.empty()) costs.push_back(quantity_value(entry));
    } catch (const policy::UsageError& error) {
      throw policy::UsageError(fmt::format("line {} is `{}`: {}", number, entry.substr(0, 40), error.what()));
    }
  }
}

double percentile_95(std::vector<double> costs) {
  if (costs.empty()) return 0;
  std::ranges::sort(costs);
  return costs[static_cast<std::size_t>(std::ceil(0.95 * static_cast<double>(costs.size()))) - 1];
}

// Prints each iteration, and returns the numbers of those that are anomalies.
std::vector<std::size_t> show_iterations(Invocation& call, const std::vector<double>& costs,
                                         const policy::CostSettings& settings) {
  std::vector<std::size_t> anomalies;
  for (std::size_t at = 0; at < costs.size(); ++at) {
    const auto threshold = policy::anomaly_threshold(std::span(costs).first(at), settings);
    const bool anomaly = threshold && costs[at] > *threshold;
    if (anomaly) anomalies.push_back(at + 1);
    call.print(fmt::format("{:>5}  {:>9}{}\n", at + 1, policy::format_usd(costs[at]),
                           anomaly ? "  anomaly: expected at most " + policy::format_usd(*threshold) : ""));
  }
  return anomalies;
}

}  // namespace

int inspect_cost_command(Invocation& call) {
  using Text = const std::string&;
  std::string id;
  std::vector<double> costs;
  bool supplied = false;
  std::optional<double> budget;
  std::optional<double> sigma;
  add_run_argument(call, id);
  call.option(
      "--ledger", "FILE",
      [&](Text path) {
        supplied = true;
        read_cost_ledger(path, costs);
      },
      "In place of a run: USD for each iteration, one a line");
  call.list(
      "--cost", "N",
      [&](Text text) {
        supplied = true;
        costs.push_back(quantity_value(text));
      },
      "Likewise, one iteration's USD");
  call.option(
      "--budget-usd", "N", [&](Text text) { budget = amount_value(text); },
      "The cap to judge by (the run's own)");
  call.option(
      "--sigma", "N", [&](Text text) { sigma = amount_value(text); }, "Deviations that make an anomaly (3)");
  call.examples("  bulkhead inspect-cost\n  bulkhead inspect-cost --ledger costs.txt --budget-usd 5\n");
  call.parse();
  if (supplied && !id.empty()) throw policy::UsageError("give a run or costs, not both");

  policy::CostSettings settings;
  double total = std::accumulate(costs.begin(), costs.end(), 0.0);
  std::string terms_text;
  if (!supplied) {
    const RunDir run = choose_run(id);
    const policy::RunSettings stored = stored_settings(run);
    settings = stored.oversight.cost;
    budget = budget.value_or(stored.budget.usd);
    IterationCosts measured(settings);
    read_journal(run.journal(), [&](const Event& event) { measured.take(event); });
    costs = measured.by_iteration();
    CostTerms terms = measured.terms();
    // The ledger also knows of turns that a crash cut short.
    terms.agent_tokens =
        std::max(terms.agent_tokens, credentials::recorded_spend(run.spend_ledger()).usd - terms.judge);
    total = terms.total();
    call.result() = {
        {"run_id", run.id()},
        {"terms",
         {{"agent_tokens", terms.agent_tokens}, {"judge_cost", terms.judge}, {"checks", terms.checks}}}};
    terms_text = fmt::format(" (agent {}, judge {}, checks {})", policy::format_usd(terms.agent_tokens),
                             policy::format_usd(terms.judge), policy::format_usd(terms.checks));
  }
  settings.anomaly_sigma = sigma.value_or(settings.anomaly_sigma.value_or(3));

  const auto anomalies = show_iterations(call, costs, settings);
  const double ceiling = percentile_95(costs);
  call.result().update(
      {{"iterations", costs}, {"total_usd", total}, {"p95_usd", ceiling}, {"anomalies", anomalies}});
  call.print(fmt::format("Total {}{}. 95% of iterations cost at most {}.\n", policy::format_usd(total),
                         terms_text, policy::format_usd(ceiling)));
  if (budget && total > *budget + 1e-9) {
    throw policy::Halt(policy::HaltReason::budget_exceeded,
                       "that is over the budget of " + policy::format_usd(*budget));
  }
  if (budget && ceiling > 0) {
    call.print(fmt::format("At that rate the budget pays for {:.0f} more.\n",
                           std::floor(std::max(*budget - total, 0.0) / ceiling)));
  }
  if (anomalies.empty()) return 0;
  throw policy::Halt(policy::HaltReason::cost_anomaly,
                     fmt::format("iteration {} cost far more than those before it", anomalies.front()));
}

}  // namespace bulkhead::runner
