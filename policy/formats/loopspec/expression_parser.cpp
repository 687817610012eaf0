#include <algorithm>
#include <array>
#include <cctype>

#include <fmt/format.h>

#include "policy/formats/loopspec/expression.h"

namespace bulkhead::policy::loopspec {
namespace {

struct BinaryOperator {
  std::string_view mark;
  Expression::Kind kind;
  int precedence;
};

// A mark comes before any shorter one that it starts with.
constexpr auto kBinaryOperators = std::to_array<BinaryOperator>({
    {"||", Expression::Kind::either, 1},
    {"or", Expression::Kind::either, 1},
    {"&&", Expression::Kind::both, 2},
    {"and", Expression::Kind::both, 2},
    {"==", Expression::Kind::equal, 3},
    {"!=", Expression::Kind::unequal, 3},
    {"<=", Expression::Kind::at_most, 4},
    {">=", Expression::Kind::at_least, 4},
    {"<", Expression::Kind::less, 4},
    {">", Expression::Kind::greater, 4},
    {"in", Expression::Kind::within, 4},
    {"+", Expression::Kind::add, 5},
    {"-", Expression::Kind::subtract, 5},
    {"*", Expression::Kind::multiply, 6},
    {"/", Expression::Kind::divide, 6},
    {"%", Expression::Kind::remainder, 6},
});

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

bool is_name_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

class ExpressionParser {
 public:
  explicit ExpressionParser(std::string_view text) : rest_(text) {}

  Expression whole() {
    Parsed all = binary(1, 0);
    skip_spaces();
    if (!rest_.empty()) fail("an operator");
    return std::move(all.tree);
  }

 private:
  // A long chain of operators makes a tall tree without any nesting in the text.
  struct Parsed {
    Expression tree;
    std::size_t height = 0;
  };

  static void require_shallow(std::size_t depth) {
    if (depth > kExpressionDepthLimit)
      throw Error(fmt::format("an expression is nested over {} deep", kExpressionDepthLimit));
  }

  static void adopt(Parsed& parent, Parsed operand) {
    parent.height = std::max(parent.height, operand.height + 1);
    require_shallow(parent.height);
    parent.tree.operands.push_back(std::move(operand.tree));
  }

  Parsed binary(int loosest, std::size_t nesting) {
    Parsed left = unary(nesting);
    for (;;) {
      const auto* found = std::ranges::find_if(kBinaryOperators, [&](const BinaryOperator& candidate) {
        return candidate.precedence >= loosest && take(candidate.mark);
      });
      if (found == kBinaryOperators.end()) return left;
      Parsed joined{{.kind = found->kind}};
      adopt(joined, std::move(left));
      adopt(joined, binary(found->precedence + 1, nesting + 1));
      left = std::move(joined);
    }
  }

  Parsed unary(std::size_t nesting) {
    require_shallow(nesting);
    if (take("(")) {
      Parsed inner = binary(1, nesting + 1);
      if (!take(")")) fail("`)`");
      return inner;
    }
    const bool negation = take("!") || take("not");
    if (!negation && !take("-")) return {atom()};
    Parsed signed_value{{.kind = negation ? Expression::Kind::negation : Expression::Kind::minus}};
    adopt(signed_value, unary(nesting + 1));
    return signed_value;
  }

  Expression atom() {
    if (take("true")) return {.literal = Value(true)};
    if (take("false")) return {.literal = Value(false)};
    if (take("null")) return {.literal = Value(nullptr)};
    if (rest_.starts_with('\'') || rest_.starts_with('"')) return {.literal = Value(quoted())};
    if (!rest_.empty() && is_digit(rest_.front())) return {.literal = number()};
    Expression named{.kind = Expression::Kind::reference, .reference = {name("a value")}};
    while (take(".")) named.reference.push_back(name("a name"));
    return named;
  }

  Value number() {
    std::string digits = take_while(is_digit);
    if (rest_.starts_with('.')) {
      digits += next();
      digits += take_while(is_digit);
    }
    return Value(Value(digits).number());
  }

  std::string quoted() {
    const char quote = next();
    std::string text;
    while (!rest_.empty()) {
      char letter = next();
      if (letter == quote) return text;
      if (letter == '\\' && !rest_.empty()) {
        letter = next();
        if (const auto escape = std::string_view("ntr").find(letter); escape != std::string_view::npos)
          letter = std::string_view("\n\t\r")[escape];
      }
      text += letter;
    }
    fail("a closing quote");
  }

  std::string name(std::string_view wanted) {
    skip_spaces();
    const std::string_view start = rest_;
    std::string word = take_while(is_name_letter);
    if (is_identifier(word) && word != "and" && word != "or" && word != "not" && word != "in") return word;
    rest_ = start;
    fail(wanted);
  }

  bool take(std::string_view mark) {
    skip_spaces();
    if (!rest_.starts_with(mark)) return false;
    if (is_name_letter(mark.back()) && rest_.size() > mark.size() && is_name_letter(rest_[mark.size()]))
      return false;
    rest_.remove_prefix(mark.size());
    return true;
  }

  std::string take_while(bool (*wanted)(char)) {
    std::string taken;
    while (!rest_.empty() && wanted(rest_.front())) taken += next();
    return taken;
  }

  char next() {
    const char letter = rest_.front();
    rest_.remove_prefix(1);
    return letter;
  }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  [[noreturn]] void fail(std::string_view wanted) const {
    if (rest_.empty()) throw Error(fmt::format("expected {} at the end", wanted));
    throw Error(fmt::format("expected {} at `{}`", wanted, rest_.substr(0, 30)));
  }

  std::string_view rest_;
};

}  // namespace

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text.front()) && std::ranges::all_of(text, is_name_letter);
}

Expression Expression::parse(std::string_view text) {
  if (text.size() > kExpressionSizeLimit)
    throw Error(fmt::format("an expression is longer than {} KiB", kExpressionSizeLimit >> 10));
  text = base::trim(text);
  if (text.starts_with("${") && text.ends_with('}')) text = text.substr(2, text.size() - 3);
  return ExpressionParser(text).whole();
}

}  // namespace bulkhead::policy::loopspec
