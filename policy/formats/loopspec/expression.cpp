#include "policy/formats/loopspec/expression.h"

#include <algorithm>
#include <cmath>
#include <compare>
#include <cstring>

#include <fmt/format.h>

namespace bulkhead::policy::loopspec {
namespace {

Value look_up(const Reference& reference, const Scope& scope) {
  const bool in_state = reference.size() > 1 && reference.front() == "state";
  const Variables& variables = in_state ? scope.state : scope.roots;
  auto name = reference.begin() + (in_state ? 1 : 0);
  const auto found = variables.find(*name);
  Value value = found == variables.end() ? Value() : found->second;
  while (++name != reference.end()) value = value.member(*name);
  return value;
}

bool reads_as_text(const Value& value) {
  return value.is(Value::Kind::text) || value.is(Value::Kind::list) || value.is(Value::Kind::object);
}

// Texts compare as UTF-16 does. UTF-8's order differs only in that U+E000 to U+FFFF come before the rest.
std::partial_ordering order(const Value& left, const Value& right) {
  if (!reads_as_text(left) || !reads_as_text(right)) return left.number() <=> right.number();
  const auto rank = [](unsigned char byte) { return byte == 0xee || byte == 0xef ? byte + 0x100 : +byte; };
  const std::string a = left.text();
  const std::string b = right.text();
  return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end(),
                                                [&](char x, char y) { return rank(x) <=> rank(y); });
}

// std::string::find takes quadratic time on texts that a zone can choose.
bool has_substring(const std::string& whole, const std::string& part) {
  return ::memmem(whole.data(), whole.size(), part.data(), part.size()) != nullptr;
}

bool holds(const Value& whole, const Value& part) {
  if (whole.is(Value::Kind::text)) return has_substring(whole.text(), part.text());
  if (whole.is(Value::Kind::object)) return !whole.member(part.text()).is(Value::Kind::undefined);
  return std::ranges::any_of(whole.members(), [&](const auto& member) { return member.second == part; });
}

Value combine(Expression::Kind kind, const Value& left, const Value& right) {
  using enum Expression::Kind;
  switch (kind) {
    case equal:
      return Value(left == right);
    case unequal:
      return Value(left != right);
    case less:
      return Value(std::is_lt(order(left, right)));
    case at_most:
      return Value(std::is_lteq(order(left, right)));
    case greater:
      return Value(std::is_gt(order(left, right)));
    case at_least:
      return Value(std::is_gteq(order(left, right)));
    case within:
      return Value(holds(right, left));
    case subtract:
      return Value(left.number() - right.number());
    case multiply:
      return Value(left.number() * right.number());
    case divide:
      return Value(left.number() / right.number());
    case remainder:
      return Value(std::fmod(left.number(), right.number()));
    default:
      break;
  }
  if (reads_as_text(left) || reads_as_text(right)) return Value(left.text() + right.text());
  return Value(left.number() + right.number());
}

Value value_of(const Expression& expression, const Scope& scope) {
  using enum Expression::Kind;
  const Expression::Kind kind = expression.kind;
  if (kind == literal) return expression.literal;
  if (kind == reference) return look_up(expression.reference, scope);
  Value first = expression.operands.front().evaluate(scope);
  if (kind == negation) return Value(!first.truthy());
  if (kind == minus) return Value(-first.number());
  const Expression& second = expression.operands.back();
  if (kind != either && kind != both) return combine(kind, first, second.evaluate(scope));
  return first.truthy() == (kind == either) ? first : second.evaluate(scope);
}

void collect_references(const Expression& expression, std::vector<Reference>& found) {
  if (expression.kind == Expression::Kind::reference) found.push_back(expression.reference);
  for (const auto& operand : expression.operands) collect_references(operand, found);
}

}  // namespace

Value Expression::evaluate(const Scope& scope) const {
  Value value = value_of(*this, scope);
  scope.evaluated += value.size();
  if (scope.evaluated > kEvaluationLimit)
    throw Error(fmt::format("the expressions come to more than {} MiB", kEvaluationLimit >> 20));
  return value;
}

std::vector<Reference> Expression::references() const {
  std::vector<Reference> found;
  collect_references(*this, found);
  return found;
}

}  // namespace bulkhead::policy::loopspec
