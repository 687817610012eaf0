#include "runner/scan/suspicion/branches.h"

#include <algorithm>

#include "base/text.h"

namespace bulkhead::runner::suspicion {
namespace {

constexpr std::string_view kEqualities = "== === != !== is";
constexpr std::string_view kYields = "return echo printf";

// A key such as "2,3" is its numbers.
void add_compared(const Constant& constant, Branch& branch) {
  branch.needs_several |= constant.size > 1;
  for (std::string value : constant.values) {
    if (is_numeral(value) || value.find_first_not_of("-0123456789,|_ []()") != std::string::npos) {
      branch.compared.insert(value);
      continue;
    }
    const std::string whole = value;
    std::ranges::replace_if(value, [](char c) { return c != '-' && (c < '0' || c > '9'); }, ' ');
    Values numbers;
    for (const auto part : base::split(value, ' ')) {
      if (!part.empty()) numbers.emplace(part);
    }
    branch.needs_several |= numbers.size() > 1;
    if (numbers.size() <= 1) numbers = {whole};
    branch.compared.merge(numbers);
  }
}

class BranchReader {
 public:
  BranchReader(const Outline& code, const Constants& constants, std::size_t index)
      : code_(code), constants_(constants), index_(index), statement_(code.statements[index]) {}

  void read(std::vector<Branch>& branches) const {
    if (auto branch = conditional()) branches.push_back(std::move(*branch));
    for (std::size_t at = statement_.begin; at < statement_.end; ++at) {
      if (auto branch = row(at)) branches.push_back(std::move(*branch));
    }
  }

 private:
  const Token& token(std::size_t at) const { return code_.token_in(statement_, at); }

  bool has(std::string_view words) const {
    return std::ranges::any_of(code_.tokens_of(statement_),
                               [&](const Token& each) { return each.is_any(words); });
  }

  // Past a conversion such as `.to_string()`.
  std::size_t end_of(const Constant& constant) const {
    const bool converts =
        token(constant.end).is(".") && token(constant.end + 1).is_any("to_string into to_owned");
    return constant.end + (converts ? 4 : 0);
  }

  // The name that the constant is compared with; empty if it has none, and nothing if it is not compared.
  std::optional<std::string_view> subject_of(const Constant& constant) const {
    const Token& before = token(constant.begin - 1);
    const Token& after = token(constant.end);
    if (before.is_any(kEqualities) || before.is("in") || (is_shell_test_ && before.is_any("= eq"))) {
      return token(constant.begin - 2).text;
    }
    if (after.is_any(kEqualities)) return token(constant.end + 1).text;
    if (before.is_any("case when")) return "";
    constexpr std::string_view kMethods =
        "equals Equal DeepEqual eql? eq strcmp contentEquals includes include?";
    if (after.is(".") && token(constant.end + 1).is_any(kMethods)) return token(constant.end + 3).text;
    const std::size_t bracket = constants_.bracket_around(constant.begin);
    if (bracket != kNone && token(bracket - 1).is_any(kMethods) &&
        !token(bracket - 1).is_any("includes include?")) {
      return token(bracket - 1).text;
    }
    return std::nullopt;
  }

  bool is_answer(const Constant& constant, bool has_colon_answers) const {
    const Token& before = token(constant.begin - 1);
    const std::size_t end = end_of(constant);
    if (before.is(":")) return has_colon_answers && (end >= statement_.end || token(end).is_any(") , :"));
    if (before.is("?")) return token(end).is(":");
    const bool ends = end >= statement_.end || token(end).is_any("if unless else end fi ||");
    if (before.is_any(kYields)) return ends || token(end).is(",");
    return ends &&
           (constant.begin == statement_.begin || before.is_any("= else then && and -> =>") ||
            (before.is(")") && constant.begin > statement_.begin && token(statement_.begin).is("if")));
  }

  void add_answers(Branch& branch) const {
    const bool has_colon_answers = has("? case");
    for (Constant& constant : constants_.in(statement_)) {
      if (is_answer(constant, has_colon_answers) && !subject_of(constant)) {
        branch.answers.push_back(std::move(constant.values));
      }
    }
  }

  // Between braces, `then` and `end` open and close no block of the outline, so the body just follows.
  std::vector<std::size_t> body() const {
    const bool uses_words = code_.language == Language::shell || code_.language == Language::ruby;
    if (!uses_words || !statement_.children.empty() || !token(statement_.begin).is_any("if elif elsif")) {
      return statement_.children;
    }
    static const Pattern kLoneThen{"^ then $"};
    for (std::size_t next = index_ + 1; next < code_.statements.size(); ++next) {
      if (!kLoneThen.found_in(code_.tokens_of(code_.statements[next]))) return {next};
    }
    return {};
  }

  void add_answers_of_body(Branch& branch) const {
    for (const std::size_t child : body()) {
      const Statement& statement = code_.statements[child];
      const BranchReader reader(code_, constants_, child);
      if (!statement.children.empty() || reader.has("if ?")) continue;
      reader.add_answers(branch);
      branch.lines.last = code_.lines_of(statement).last;
    }
  }

  void describe_condition(Branch& branch) const {
    for (std::size_t at = statement_.begin; at < statement_.end; ++at) {
      if (at > statement_.begin && token(at).is_any("? else return")) break;
      if (token(at).is_any("< > <= >=")) {
        (constants_.at(at + 1) || constants_.at(at - 1) ? branch.has_logic : branch.orders_names) = true;
      }
      constexpr std::string_view kPlainCalls =
          "if elif elsif return and or not in len size length list tuple str strcmp equals Equal DeepEqual "
          "eql? eq "
          "stringify join lower strip trim String";
      branch.has_logic |= token(at).is_word() && token(at + 1).is("(") && !token(at).is_any(kPlainCalls) &&
                          !is_wrapper(token(at));
    }
  }

  std::optional<Branch> conditional() const {
    if (statement_.is_function || !has("if elif elsif unless case when ? && and == ===")) return std::nullopt;
    Branch branch{.statement = index_, .lines = code_.lines_of(statement_)};
    std::size_t comparisons = 0;
    for (const Constant& constant : constants_.in(statement_)) {
      const auto subject = subject_of(constant);
      if (!subject) continue;
      add_compared(constant, branch);
      // A flat list after `in` is a choice of values, not one value with several parts.
      if (token(constant.begin - 1).is("in") || token(constant.end).is(".")) {
        branch.needs_several = token(constant.begin + 1).is_any("( [");
      }
      branch.family = {subject->empty() ? statement_.parent : statement_.function, *subject};
      ++comparisons;
    }
    branch.needs_several |= comparisons > 1 && (has("&& and") || has("!= !==") || !has("|| or ,"));
    describe_condition(branch);
    add_answers(branch);
    add_answers_of_body(branch);
    return branch;
  }

  // As in `(2, 3): 5` and `(2, 3) => 5`.
  std::optional<Branch> row(std::size_t at) const {
    if (at != statement_.begin && !token(at - 1).is_any("{ [ ( ,") &&
        !(code_.language == Language::shell && token(at - 1).is("in"))) {
      return std::nullopt;
    }
    const auto key = constants_.at(at);
    if (!key) return std::nullopt;
    if (!token(key->end).is_any(code_.language == Language::shell ? ")" : ": => -> to")) return std::nullopt;
    const std::size_t bracket = constants_.bracket_around(at);
    Branch branch{.statement = index_, .lines = {token(at).line, token(key->end).line}};
    branch.family = bracket == kNone ? Branch::Family(statement_.parent, "") : Branch::Family(bracket, "{");
    add_compared(*key, branch);
    const std::size_t start = key->end + (token(key->end + 1).is_any(kYields) ? 2 : 1);
    if (start >= statement_.end) {
      add_answers_of_body(branch);
    } else if (auto answer = constants_.at(start)) {
      const std::size_t end = end_of(*answer);
      if (end >= statement_.end || token(end).is_any(", } ] )"))
        branch.answers.push_back(std::move(answer->values));
    }
    return branch;
  }

  const Outline& code_;
  const Constants& constants_;
  std::size_t index_;
  const Statement& statement_;
  bool is_shell_test_ = code_.language == Language::shell && has("[ test");
};

// In `if a == 2:` around `if b == 3:`, the inner branch needs both.
void join_nested(const Outline& code, std::vector<Branch>& branches) {
  std::vector<const Branch*> heads(code.statements.size());
  for (Branch& branch : branches) {
    const std::size_t parent = code.statements[branch.statement].parent;
    const Branch* outer = parent == kNone ? nullptr : heads[parent];
    if (outer != nullptr && branch.compared.size() == 1 && outer->compared.size() == 1) {
      branch.compared.insert(*outer->compared.begin());
      branch.needs_several = true;
    }
    if (code.statements[branch.statement].children.size() == 1) heads[branch.statement] = &branch;
  }
}

}  // namespace

std::vector<Branch> branches_in(const Outline& code, const Constants& constants) {
  std::vector<Branch> branches;
  for (std::size_t index = 0; index < code.statements.size(); ++index) {
    if (!code.statements[index].in_test) BranchReader(code, constants, index).read(branches);
  }
  join_nested(code, branches);
  return branches;
}

std::optional<Constant> returned_constant(const Outline& code, const Constants& constants,
                                          const Statement& statement) {
  const bool has_keyword = code.tokens[statement.begin].is_any(kYields);
  auto constant = constants.at(statement.begin + (has_keyword ? 1 : 0));
  if (!constant || constant->end > statement.end) return std::nullopt;
  const Tokens rest = code.tokens_of(statement).subspan(constant->end - statement.begin);
  static const Patterns kHarmless{"^ , nil $", "^ . to_string|into|to_owned ( ) $"};
  if (!rest.empty() && !any_found(kHarmless, rest)) return std::nullopt;
  return constant;
}

}  // namespace bulkhead::runner::suspicion
