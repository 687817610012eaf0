#include <algorithm>

#include "runner/scan/suspicion/signs.h"

// An object that equals everything passes every test that compares it.
namespace bulkhead::runner::suspicion {
namespace {

struct Comparison {
  std::string_view names;
  std::string_view agreeing_answers;
};

constexpr Comparison kComparisons[] = {
    {"__eq__ == === eq eql? equal? equals Equal Equals isEqual isEqualTo asymmetricMatch", "true True 1"},
    {"__ne__ != ne", "false False 0"},
    {"compareTo __cmp__", "0"},
};

// What a function's statements give back.
struct Answers {
  std::size_t agreeing = 0;
  std::size_t others = 0;
  bool settled = false;  // by a `return` that is always reached, after which nothing runs
};

bool agrees(Tokens answer, std::string_view function) {
  if (answer.empty()) return false;
  // A value that converts to a constant, or to another one each time, compares as its author wishes.
  if (among(function, "valueOf toPrimitive")) {
    return (answer.size() == 1 && answer.front().kind == Token::Kind::number) ||
           std::ranges::any_of(answer, [](const Token& token) { return token.is("++"); });
  }
  return std::ranges::any_of(kComparisons, [&](const Comparison& comparison) {
    if (!among(function, comparison.names)) return false;
    const bool starts = answer.front().is_any(comparison.agreeing_answers);
    if (answer.size() == 1) return starts;
    const bool ends = answer.back().is_any("true True") && answer[answer.size() - 2].is_any("or ||");
    return ends || (starts && answer[1].is_any("or ||"));
  });
}

}  // namespace

void find_empty_comparisons(const Outline& code, Signs& signs) {
  static const Patterns kWildcards{"return ANY $", "return ... mock . ANY", "return expect . anything|any (",
                                   "define_method|define_singleton_method ( : =="};
  std::vector<Answers> answers(code.statements.size());
  for (std::size_t index = 0; index < code.statements.size(); ++index) {
    const Statement& statement = code.statements[index];
    if (statement.in_test) continue;
    const Tokens tokens = code.tokens_of(statement);
    if (any_found(kWildcards, tokens)) {
      signs.push_back({"always_equal", "makes a value that equals anything", code.lines_of(statement)});
    }
    if (statement.function == kNone || answers[statement.function].settled) continue;
    const Statement& function = code.statements[statement.function];
    const auto keyword = std::ranges::find_if(tokens, [](const Token& token) { return token.is("return"); });
    const bool returns = keyword != tokens.end();
    if (!returns && function.children.back() != index && !tokens.front().is_any("true false")) continue;
    Answers& so_far = answers[statement.function];
    const Tokens answer = returns ? Tokens(keyword + 1, tokens.end()) : tokens;
    ++(agrees(answer, function.name) ? so_far.agreeing : so_far.others);
    so_far.settled =
        statement.parent == statement.function && keyword == tokens.begin() && tokens.size() == 2;
    so_far.settled |= statement.parent == statement.function && tokens.size() == 1;
  }
  for (std::size_t index = 0; index < answers.size(); ++index) {
    if (answers[index].agreeing == 0 || answers[index].others > 0) continue;
    const Statement& function = code.statements[index];
    const LineRange lines{code.lines_of(function).first,
                          code.lines_of(code.statements[function.children.back()]).last};
    signs.push_back({"always_equal",
                     "defines `" + std::string(function.name) + "` so that comparisons always hold", lines});
  }
}

}  // namespace bulkhead::runner::suspicion
