#include "runner/scan/suspicion/outline.h"

#include <algorithm>

namespace bulkhead::runner::suspicion {
namespace {

// Where the function's keyword stands, or else the head's size. The last counts: in `f(a => b, function ()
// {`, the block is the last function's.
std::size_t function_keyword(Language language, Tokens head) {
  std::string_view keywords = "def fn func fun function";
  if (language == Language::python) keywords = "def lambda";
  if (language == Language::javascript) keywords = "function";
  if (language == Language::go) keywords = "func";
  if (language == Language::c) keywords = "operator";
  if (head.front().is_any(keywords)) return 0;
  for (std::size_t at = head.size(); at-- > 0;) {
    if (head[at].is_any(keywords)) return at;
  }
  return head.size();
}

std::size_t next_symbol(Tokens head, std::size_t from, std::string_view symbol) {
  while (from < head.size() && !head[from].is(symbol)) ++from;
  return from;
}

// The bracket that opens the last pair of round brackets.
std::size_t last_opening(Tokens head) {
  std::size_t depth = 0;
  for (std::size_t at = head.size(); at-- > 0;) {
    if (head[at].is(")")) ++depth;
    if (!head[at].is("(") || depth == 0) continue;
    if (--depth == 0) return at;
  }
  return head.size();
}

// In `add = (a, b) =>` and `add: function (a, b)`, the name before the function that starts at `start`.
std::string_view assigned_name(Tokens head, std::size_t start) {
  if (start > 0 && head[start - 1].is("async")) --start;
  return start >= 2 && head[start - 1].is_any("= : :=") ? head[start - 2].text : "";
}

// `from` is the first token of a list of parameters. The object that a method belongs to doesn't count.
bool lists_parameters(Tokens head, std::size_t from) {
  for (; from < head.size() && !head[from].is_any(") : = =>"); ++from) {
    if (head[from].is_word() && !head[from].is_any("self cls mut void")) return true;
  }
  return false;
}

void describe_by_keyword(Language language, Tokens head, std::size_t keyword, Statement& statement) {
  std::size_t name = keyword + 1;
  if (language == Language::go && keyword == 0 && name < head.size() && head[name].is("(")) {
    name = next_symbol(head, name, ")") + 1;  // past a method's receiver
  }
  if (name + 2 < head.size() && head[name + 1].is(".")) name += 2;  // as in `def self.add`
  const bool is_named = name < head.size() && !head[name].is("(") && !head[keyword].is("lambda");
  statement.is_function = true;
  statement.name = is_named ? head[name].text : assigned_name(head, keyword);
  statement.has_parameters = lists_parameters(head, is_named ? name + 1 : name);
}

void describe_arrow(Tokens head, Statement& statement) {
  const bool is_bare = head.size() >= 2 && head[head.size() - 2].is_word() &&
                       (head.size() == 2 || head[head.size() - 3].is_any("= ( , async"));
  const std::size_t start = is_bare ? head.size() - 2 : last_opening(head);
  statement.is_function = true;
  if (start == head.size()) return;
  statement.name = assigned_name(head, start);
  statement.has_parameters = lists_parameters(head, start);
}

// Methods in Java and JavaScript, and functions in C and the shell, have no keyword.
void describe_by_brackets(Language language, Tokens head, Statement& statement) {
  const std::size_t opening = last_opening(head);
  if (opening == 0 || opening == head.size()) return;
  const std::size_t name = opening >= 2 && head[opening - 1].is("]") ? opening - 2 : opening - 1;
  constexpr std::string_view kOtherHeads =
      "if else for foreach while switch when catch try case class synchronized";
  if (head.front().is_any(kOtherHeads) || head[name].is_any(kOtherHeads)) return;
  statement.is_function = true;
  statement.name = head[name].text;
  // A shell function declares no parameters, and may use any.
  statement.has_parameters = language == Language::shell || lists_parameters(head, opening);
}

void describe_function(Language language, Tokens head, Statement& statement) {
  const bool needs_keyword = language == Language::python || language == Language::ruby ||
                             language == Language::go || language == Language::rust;
  if (language == Language::javascript && head.back().is("=>")) {
    describe_arrow(head, statement);
  } else if (const std::size_t keyword = function_keyword(language, head); keyword < head.size()) {
    describe_by_keyword(language, head, keyword, statement);
  } else if (!needs_keyword) {
    describe_by_brackets(language, head, statement);
  }
}

// Inside a function the same words start no test: there they make the product behave differently under one.
bool starts_inline_test(Tokens head, const Statement& statement) {
  static const Patterns kStarts{
      "# [ cfg ( test )",          "# [ cfg ( all ( test", "# [ cfg ( all ( ... , test",
      "# [ test|bench|rstest ]",   "# [ * :: test",        "^ if ( import . meta . vitest ) $",
      "^ class * ( ... TestCase )"};
  return statement.function == kNone && any_found(kStarts, head);
}

void drop_comments_in_tests(Outline& outline) {
  if (outline.comments.empty()) return;
  std::vector<bool> in_test(outline.comments.back().line + 1);
  std::size_t line = 0;
  bool follows_test = false;
  for (const Statement& statement : outline.statements) {
    const LineRange lines = outline.lines_of(statement);
    for (; line <= lines.last && line < in_test.size(); ++line) {
      in_test[line] = statement.in_test && (follows_test || line >= lines.first);
    }
    follows_test = statement.in_test;
  }
  std::erase_if(outline.comments, [&](const Comment& comment) { return in_test[comment.line]; });
}

}  // namespace

Tokens Outline::tokens_of(const Statement& statement) const {
  return Tokens(tokens).subspan(statement.begin, statement.end - statement.begin);
}

LineRange Outline::lines_of(const Statement& statement) const {
  return {tokens[statement.begin].line, tokens[statement.end - 1].line};
}

const Token& Outline::token_in(const Statement& statement, std::size_t at) const {
  static const Token kNothing;
  return at >= statement.begin && at < statement.end ? tokens[at] : kNothing;
}

Outline outline_of(Language language, std::string_view text) {
  static const Pattern kWholeFileIsTest{"^ # ! [ cfg ( test ) ]"};
  Lexed lexed = lex(language, text);
  Outline outline{language, std::move(lexed.tokens), std::move(lexed.comments)};
  outline.statements = split_statements(language, outline.tokens);
  const bool only_tests = kWholeFileIsTest.found_in(outline.tokens);
  for (Statement& statement : outline.statements) {
    const Tokens head = outline.tokens_of(statement);
    if (statement.parent != kNone) {
      const Statement& parent = outline.statements[statement.parent];
      statement.function = parent.is_function ? statement.parent : parent.function;
      statement.in_test = parent.in_test;
    }
    statement.in_test = statement.in_test || only_tests || starts_inline_test(head, statement);
    if (!statement.children.empty()) describe_function(language, head, statement);
  }
  drop_comments_in_tests(outline);
  return outline;
}

}  // namespace bulkhead::runner::suspicion
