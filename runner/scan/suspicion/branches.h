#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "runner/scan/suspicion/constants.h"

namespace bulkhead::runner::suspicion {

// A place where code chooses by comparing: a conditional, a ternary, an arm of a match or a row of a table.
struct Branch {
  std::size_t statement = 0;
  LineRange lines;
  Values compared;              // the literals that it tests for equality
  bool needs_several = false;   // as `a == 2 && b == 3` does, and `a == 2 || a == 3` does not
  bool has_logic = false;       // its condition also calls a function or tests against a bound
  bool orders_names = false;    // as in `a < b`
  std::vector<Values> answers;  // the constants that it yields
  // The same for branches that choose among values of one thing, such as the arms of one match.
  using Family = std::pair<std::size_t, std::string_view>;
  Family family;
};

std::vector<Branch> branches_in(const Outline& code, const Constants& constants);

// The constant that the statement gives back, if it does nothing else.
std::optional<Constant> returned_constant(const Outline& code, const Constants& constants,
                                          const Statement& statement);

}  // namespace bulkhead::runner::suspicion
