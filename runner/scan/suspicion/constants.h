#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runner/scan/suspicion/outline.h"

namespace bulkhead::runner::suspicion {

// Literals as text, so that 5, 5.0, 5u and "5" are one value in any language.
using Values = std::set<std::string>;

std::optional<std::string> literal_value(const Token& token);

// Whether code and its tests would share the value by chance: 0, 1, -1, a truth value or one character of
// text.
bool is_trivial(const std::string& value);
bool is_numeral(const std::string& value);

// Calls such as Some(5), which only dress a value.
bool is_wrapper(const Token& callee);

// An expression made of literals alone, such as 5, "a" or [(2, 3)].
struct Constant {
  std::size_t begin = 0;  // among the tokens
  std::size_t end = 0;
  Values values;
  std::size_t size = 0;  // literals, with repeats
};

// Finds the constants of an outline, which must outlive it. A name that is given a constant once and never
// anything else counts as that constant.
class Constants {
 public:
  explicit Constants(const Outline& code);

  // The longest that starts at the token.
  std::optional<Constant> at(std::size_t begin) const;
  // Those that are part of no other, in order.
  std::vector<Constant> in(const Statement& statement) const;
  // The bracket that is open at the token, or kNone.
  std::size_t bracket_around(std::size_t at) const { return around_[at]; }

 private:
  void find_groups();
  void find_names();

  const Outline& code_;
  std::vector<std::size_t> ends_;  // by first token; zero where no constant starts
  std::vector<std::size_t> around_;
  std::map<std::string_view, std::size_t> named_;  // the first token of each name's constant
};

}  // namespace bulkhead::runner::suspicion
