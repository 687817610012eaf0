#pragma once

#include <cstdint>
#include <optional>

#include "credentials/prices.h"
#include "credentials/spend.h"
#include "policy/model.h"

namespace bulkhead::credentials {

// The most that a request's input can cost, and what each token of output adds.
struct Quote {
  Spend input;
  double usd_per_output_token = 0;

  Quote(const Price& price, std::uint64_t input_tokens, bool hour_cache);
  Spend with_output(std::uint64_t tokens) const;
};

// The room that a request has when no cap bears on it.
inline constexpr std::uint64_t kAmpleTokens = std::uint64_t{1} << 40;

// How many output tokens every cap leaves room for, after the quote's input and what the run and the turn
// have already committed.
std::uint64_t affordable_output(const Quote& quote, const policy::BudgetPolicy& budget, const Spend& run,
                                const Spend& turn);

}  // namespace bulkhead::credentials
