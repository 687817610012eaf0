#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "credentials/prices.h"
#include "credentials/spend.h"
#include "policy/model.h"

namespace bulkhead::credentials {

// The most that a request's input can cost, and what each token of output adds.
struct Quote {
  Spend input;
  double usd_per_output_token = 0;

  // `markup` is by how much the call may cost more than the price says.
  Quote(const Price& price, std::uint64_t input_tokens, bool hour_cache, double markup);
  Spend with_output(std::uint64_t tokens) const;
};

// The room that a request has when no cap bears on it.
inline constexpr std::uint64_t kAmpleTokens = std::uint64_t{1} << 40;

// One limit on spend, and what already counts against it.
struct Cap {
  enum class Unit { usd, tokens };

  const char* whose = "";
  const char* flag = nullptr;  // that raises it; the day's cap has none
  Unit unit = Unit::usd;
  double limit = 0;
  Spend spent;
  Spend set_aside;  // for calls in flight, and for those that ended without their usage
  bool of_turn = false;

  // How many output tokens it leaves room for, after the quote's input.
  std::uint64_t affordable_output(const Quote& quote) const;
  // For the operator: what was spent, what a call needed, and the remedy.
  std::string shortfall(const Spend& needed) const;
};

// Those that the budget has: for the run, then for the turn.
std::vector<Cap> caps_of(const policy::BudgetPolicy& budget, const Spend& run_spent,
                         const Spend& run_set_aside, const Spend& turn_spent, const Spend& turn_set_aside);

}  // namespace bulkhead::credentials
