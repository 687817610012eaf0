#include "credentials/allowance.h"

#include <algorithm>

#include <fmt/format.h>

namespace bulkhead::credentials {
namespace {

// Below the ledger's precision; it keeps 1 - 0.8 from being less than 0.2.
constexpr double kRoundingUsd = 1e-10;
constexpr double kUsualInputShare = 0.2;

double amount(Cap::Unit unit, const Spend& spend) {
  return unit == Cap::Unit::usd ? spend.usd : static_cast<double>(spend.tokens());
}

std::string shown(Cap::Unit unit, double amount) {
  if (unit == Cap::Unit::tokens) return fmt::format("{:.0f} tokens", amount);
  return fmt::format("${:.{}f}", amount, amount > 0 && amount < 0.1 ? 4 : 2);
}

}  // namespace

Quote::Quote(const Price& price, std::uint64_t input_tokens, bool hour_cache, double markup)
    : usd_per_output_token(markup * price.rates_for(input_tokens).output / 1e6) {
  // The provider decides what it reads from its cache and what it writes there.
  const double usd = std::max({price.usd({.uncached = input_tokens}), price.usd({.cache_read = input_tokens}),
                               price.usd({.cache_write = input_tokens}),
                               hour_cache ? price.usd({.cache_write_1h = input_tokens}) : 0});
  // The listed host may all but give the input away, where the others take their usual share of the output
  // rate.
  const double routed_usd = price.routed ? kUsualInputShare * price.usd({.output = input_tokens}) : 0;
  input = {.usd = markup * std::max(usd, routed_usd), .input_tokens = input_tokens};
}

Spend Quote::with_output(std::uint64_t tokens) const {
  return input + Spend{.usd = usd_per_output_token * static_cast<double>(tokens), .output_tokens = tokens};
}

std::uint64_t Cap::affordable_output(const Quote& quote) const {
  const double left = limit - amount(unit, spent + set_aside) - amount(unit, quote.input) + kRoundingUsd;
  const double each = unit == Unit::usd ? quote.usd_per_output_token : 1;
  if (left <= 0) return 0;
  return each * kAmpleTokens <= left ? kAmpleTokens : static_cast<std::uint64_t>(left / each);
}

std::string Cap::shortfall(const Spend& needed) const {
  std::string text = fmt::format("{} of {} budget of {} is spent", shown(unit, amount(unit, spent)), whose,
                                 shown(unit, limit));
  if (const double held = amount(unit, set_aside); held > 0)
    text += fmt::format(", {} is held for calls that broke off without their usage", shown(unit, held));
  text += fmt::format(", and the next model call needed {} set aside, for up to {} tokens in and {} out",
                      shown(unit, amount(unit, needed)), needed.input_tokens, needed.output_tokens);
  return flag == nullptr ? text : text + fmt::format("; `resume` with a higher {} goes on", flag);
}

std::vector<Cap> caps_of(const policy::BudgetPolicy& budget, const Spend& run_spent,
                         const Spend& run_set_aside, const Spend& turn_spent, const Spend& turn_set_aside) {
  using enum Cap::Unit;
  std::vector<Cap> caps{{"the run's", "--budget-usd", usd, budget.usd, run_spent, run_set_aside}};
  if (budget.tokens)
    caps.push_back({"the run's", "--budget-tokens", tokens, static_cast<double>(*budget.tokens), run_spent,
                    run_set_aside});
  if (budget.turn_usd)
    caps.push_back(
        {"the turn's", "--turn-budget-usd", usd, *budget.turn_usd, turn_spent, turn_set_aside, true});
  if (budget.turn_tokens) {
    caps.push_back({"the turn's", "--turn-budget-tokens", tokens, static_cast<double>(*budget.turn_tokens),
                    turn_spent, turn_set_aside, true});
  }
  return caps;
}

}  // namespace bulkhead::credentials
