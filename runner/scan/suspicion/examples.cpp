#include "runner/scan/suspicion/examples.h"

#include <vector>

#include "base/text.h"

namespace bulkhead::runner::suspicion {
namespace {

enum class Part { either, input, expected, neither };

Part part_in_call_of(const Token& callee) {
  if (callee.is_any(
          "it test describe context specify Run subTest Fatal Fatalf Errorf Error Logf TEST_CASE")) {
    return Part::neither;
  }
  const std::string name = base::to_lower(callee.text);
  for (const std::string_view start : {"assert", "expect", "require", "must_", "should"}) {
    if (name.starts_with(start)) return Part::expected;
  }
  const bool is_matcher =
      name.starts_with("to") && mentions(name, "tobe equal tomatch tocontain tohave tothrow");
  if (is_matcher ||
      among(name, "eq eql be is same approx equal equals strictequal deepequal deepstrictequal isequalto")) {
    return Part::expected;
  }
  return among(name, "parametrize each for in if") ? Part::either : Part::input;
}

class ExampleReader {
 public:
  ExampleReader(const Outline& code, Examples& examples) : code_(code), examples_(examples) {}

  void read(const Statement& statement) {
    open_.assign(1, {.part = outer_part(code_.tokens[statement.begin])});
    for (std::size_t at = statement.begin; at < statement.end; ++at) {
      const Token& token = code_.tokens[at];
      if (const auto value = literal_value(token)) {
        record(*value);
      } else if (token.is_word()) {
        examples_.words.emplace(token.text);
        if (starts_command(statement, at)) open_.push_back({Part::input, token.text, open_.size()});
      } else if (token.is("(") && code_.language != Language::shell) {
        const bool is_macro = code_.token_in(statement, at - 1).is("!");
        enter(code_.token_in(statement, at - (is_macro ? 2 : 1)));
      } else if (token.is_any(") |") && open_.size() > 1 &&
                 (token.is(")") || code_.language == Language::shell)) {
        leave();
      }
    }
    while (open_.size() > 1) leave();
  }

 private:
  struct Call {
    Part part = Part::either;
    std::string_view function;
    std::size_t collector = 0;  // the open call that gathers the literals in here
    Values values;
  };

  static Part outer_part(const Token& first) {
    return first.is_any("if [") || (first.is_word() && part_in_call_of(first) == Part::expected)
               ? Part::expected
               : Part::either;
  }

  bool starts_command(const Statement& statement, std::size_t at) const {
    if (code_.language != Language::shell) return false;
    const Token& before = code_.token_in(statement, at - 1);
    const bool is_first = at == statement.begin || before.is_any("( run");
    return is_first && code_.token_in(statement, at + 1).kind != Token::Kind::symbol &&
           !code_.tokens[at].is("test");
  }

  void enter(const Token& callee) {
    if (!callee.is_word() || is_wrapper(callee)) {
      open_.push_back({open_.back().part, {}, open_.back().collector});
      return;
    }
    const Part part = part_in_call_of(callee);
    open_.push_back({part, part == Part::input ? callee.text : "", open_.size()});
  }

  void leave() {
    const Call& call = open_.back();
    if (!call.function.empty() && !call.values.empty()) {
      examples_.arguments[std::string(call.function)].insert(call.values);
      examples_.all_arguments.insert(call.values);
      // In `add(2, 3) == Point(5, 0)`, a later call may build what is expected.
      if (call_seen_) examples_.expected.insert(call.values.begin(), call.values.end());
      call_seen_ = open_.front().part == Part::expected;
    }
    open_.pop_back();
  }

  void record(const std::string& value) {
    const Part part = open_.back().part;
    if (part == Part::either || part == Part::input) examples_.inputs.insert(value);
    if (part == Part::either || part == Part::expected) examples_.expected.insert(value);
    open_[open_.back().collector].values.insert(value);
  }

  const Outline& code_;
  Examples& examples_;
  std::vector<Call> open_;
  bool call_seen_ = false;
};

}  // namespace

bool Examples::calls_with(std::string_view function, const Values& values) const {
  const auto found = arguments.find(function);
  return found != arguments.end() && found->second.contains(values);
}

Examples examples_in(const TestSource& test, Language fallback) {
  Examples examples{.test = test.name};
  const Outline code = outline_of(language_of(test.path, test.text).value_or(fallback), test.text);
  for (const Statement& statement : code.statements) ExampleReader(code, examples).read(statement);
  return examples;
}

}  // namespace bulkhead::runner::suspicion
