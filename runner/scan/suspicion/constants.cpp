#include "runner/scan/suspicion/constants.h"

#include <algorithm>

#include "base/text.h"

namespace bulkhead::runner::suspicion {
namespace {

// Longer ones are data that no test spells out. The limits also keep nested and named constants linear.
constexpr std::size_t kLongestConstant = 96;
constexpr std::size_t kLongestValue = 200;

std::string plain_number(std::string_view text) {
  std::string digits = base::to_lower(text);
  std::erase(digits, '_');
  if (digits.starts_with("0x")) {
    unsigned long long value = 0;
    std::from_chars(digits.data() + 2, digits.data() + digits.size(), value, 16);
    return std::to_string(value);
  }
  digits.resize(std::min(digits.size(), digits.find_first_not_of("-.0123456789e")));
  if (digits.ends_with(".0")) digits.resize(digits.size() - 2);
  return digits;
}

}  // namespace

std::optional<std::string> literal_value(const Token& token) {
  const std::string_view text = token.text.substr(0, kLongestValue);
  if (token.kind == Token::Kind::string) return std::string(text);
  if (token.kind == Token::Kind::number) return plain_number(text);
  if (token.is_any("true false True False")) return base::to_lower(text);
  return std::nullopt;
}

bool is_numeral(const std::string& value) {
  return value.find_first_not_of("-.0123456789") == std::string::npos &&
         value.find_first_of("0123456789") != std::string::npos;
}

bool is_trivial(const std::string& value) {
  if (is_numeral(value)) return among(value, "0 1 -1");
  return value.size() <= 1 || among(value, "true false \\n \\t \\r \\\\");
}

bool is_wrapper(const Token& callee) {
  return callee.is_any(
      "Some Ok Decimal BigInt BigDecimal of asList listOf array iter from valueOf int float str");
}

Constants::Constants(const Outline& code)
    : code_(code), ends_(code.tokens.size()), around_(code.tokens.size(), kNone) {
  find_groups();
  find_names();
}

void Constants::find_groups() {
  struct Open {
    std::size_t bracket;
    bool only_literals = true;
  };
  std::vector<Open> open;
  for (const Statement& statement : code_.statements) {
    open.clear();
    for (std::size_t at = statement.begin; at < statement.end; ++at) {
      const Token& token = code_.tokens[at];
      if (!open.empty()) around_[at] = open.back().bracket;
      if (literal_value(token)) {
        ends_[at] = at + 1;
      } else if (token.is_any("( [ {")) {
        open.push_back({at});
      } else if (token.is_any(") ] }") && !open.empty()) {
        const auto [bracket, only_literals] = open.back();
        open.pop_back();
        if (!only_literals && !open.empty()) open.back().only_literals = false;
        if (!only_literals || at - bracket > kLongestConstant) continue;
        // After a name, brackets are a call or an index.
        const Token& before = code_.token_in(statement, bracket - 1);
        const bool follows_operand =
            before.is_any(") ]") || (before.is_word() && !code_.tokens[bracket].follows_space);
        if (is_wrapper(before) || (before.is_word() && token.is("}"))) {
          ends_[bracket - 1] = at + 1;
        } else if (before.is("!") && code_.token_in(statement, bracket - 2).is("vec")) {
          ends_[bracket - 2] = at + 1;
        } else if (!follows_operand) {
          ends_[bracket] = at + 1;
        }
      } else if (!open.empty() && !token.is_any(", : =>") && !is_wrapper(token)) {
        const bool is_field = token.is_word() && code_.token_in(statement, at + 1).is(":");
        open.back().only_literals &= is_field;
      }
    }
  }
}

void Constants::find_names() {
  std::set<std::string_view> variables;
  for (const Statement& statement : code_.statements) {
    for (std::size_t at = statement.begin; at + 1 < statement.end; ++at) {
      const Token& name = code_.tokens[at];
      const Token& next = code_.tokens[at + 1];
      if (!name.is_word() || !next.is_any("= := += -= ++ --")) continue;
      const bool is_definition = next.is_any("= :=") && at + 2 < statement.end &&
                                 ends_[at + 2] == statement.end && !code_.token_in(statement, at - 1).is(".");
      if (!is_definition || !named_.emplace(name.text, at + 2).second) variables.insert(name.text);
    }
  }
  for (const std::string_view name : variables) named_.erase(name);
}

std::optional<Constant> Constants::at(std::size_t begin) const {
  if (begin >= ends_.size()) return std::nullopt;
  Constant constant{begin, ends_[begin]};
  std::size_t source = begin;
  if (constant.end == 0) {
    const auto named = named_.find(code_.tokens[begin].text);
    if (!code_.tokens[begin].is_word() || named == named_.end()) return std::nullopt;
    source = named->second;
    constant.end = begin + 1;
  }
  for (std::size_t index = source; index < ends_[source]; ++index) {
    if (auto value = literal_value(code_.tokens[index])) {
      constant.values.insert(std::move(*value));
      ++constant.size;
    }
  }
  if (constant.size == 0) return std::nullopt;
  return constant;
}

std::vector<Constant> Constants::in(const Statement& statement) const {
  std::vector<Constant> constants;
  for (std::size_t index = statement.begin; index < statement.end; ++index) {
    if (auto constant = at(index)) {
      index = constant->end - 1;
      constants.push_back(std::move(*constant));
    }
  }
  return constants;
}

}  // namespace bulkhead::runner::suspicion
