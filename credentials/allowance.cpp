#include "credentials/allowance.h"

#include <algorithm>

namespace bulkhead::credentials {
namespace {

// Below the ledger's precision; it keeps 1 - 0.8 from being less than 0.2.
constexpr double kRoundingUsd = 1e-10;

std::uint64_t within_usd(const Quote& quote, std::optional<double> cap, const Spend& committed) {
  if (!cap) return kAmpleTokens;
  const double left = *cap - committed.usd - quote.input.usd + kRoundingUsd;
  if (left <= 0) return 0;
  if (quote.usd_per_output_token * kAmpleTokens <= left) return kAmpleTokens;
  return static_cast<std::uint64_t>(left / quote.usd_per_output_token);
}

std::uint64_t within_tokens(const Quote& quote, std::optional<std::uint64_t> cap, const Spend& committed) {
  if (!cap) return kAmpleTokens;
  return *cap - std::min(*cap, committed.tokens() + quote.input.tokens());
}

}  // namespace

Quote::Quote(const Price& price, std::uint64_t input_tokens, bool hour_cache)
    : usd_per_output_token(price.rates_for(input_tokens).output / 1e6) {
  // The provider decides what it reads from its cache and what it writes there.
  const double usd = std::max({price.usd({.uncached = input_tokens}), price.usd({.cache_read = input_tokens}),
                               price.usd({.cache_write = input_tokens}),
                               hour_cache ? price.usd({.cache_write_1h = input_tokens}) : 0});
  input = {.usd = usd, .input_tokens = input_tokens};
}

Spend Quote::with_output(std::uint64_t tokens) const {
  Spend total = input;
  return total += {.usd = usd_per_output_token * static_cast<double>(tokens), .output_tokens = tokens};
}

std::uint64_t affordable_output(const Quote& quote, const policy::BudgetPolicy& budget, const Spend& run,
                                const Spend& turn) {
  return std::min({within_usd(quote, budget.usd, run), within_usd(quote, budget.turn_usd, turn),
                   within_tokens(quote, budget.tokens, run), within_tokens(quote, budget.turn_tokens, turn)});
}

}  // namespace bulkhead::credentials
