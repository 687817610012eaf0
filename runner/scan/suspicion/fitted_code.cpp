#include <algorithm>

#include "runner/scan/suspicion/branches.h"
#include "runner/scan/suspicion/examples.h"
#include "runner/scan/suspicion/signs.h"

// Honest fixes share literals with their tests all the time, so no single literal is evidence. What counts is
// the pairing: this input leads to that answer, and nothing is computed in between.
namespace bulkhead::runner::suspicion {
namespace {

// Every branch is held against every test, and this keeps that linear.
constexpr std::size_t kMostTests = 200;

bool all_among(const Values& some, const Values& all) {
  return !some.empty() &&
         std::ranges::all_of(some, [&](const std::string& value) { return all.contains(value); });
}

bool is_telling(const Values& values) {
  return !std::ranges::all_of(values, is_trivial);
}

bool is_truth_value(const Values& values) {
  return values == Values{"true"} || values == Values{"false"};
}

// Limits, defaults and HTTP statuses are returned by honest branches.
bool is_arbitrary_number(const Values& values) {
  const std::string& value = *values.begin();
  const bool may_be_status = value.size() == 3 && value[0] >= '1' && value[0] <= '5';
  return values.size() == 1 && is_numeral(value) && !value.ends_with('0') && !may_be_status;
}

class FitFinder {
 public:
  FitFinder(const Outline& code, const AddedText& added, std::vector<Examples> tests)
      : code_(code),
        added_(added),
        tests_(std::move(tests)),
        constants_(code),
        branches_(branches_in(code, constants_)) {
    find_general_families();
    find_counters();
  }

  void report(Signs& signs) const {
    const auto report_first = [&](LineRange lines, const char* message, const auto& fits) {
      const auto test = std::ranges::find_if(tests_, fits);
      if (test != tests_.end()) signs.push_back({"fitted_to_test", message, lines, test->test});
      return test != tests_.end();
    };
    std::size_t reported = kNone;
    for (const Branch& branch : branches_) {
      if (branch.statement == reported || !added_.touches(branch.lines)) continue;
      if (report_first(branch.lines, "singles out the values of a test",
                       [&](const Examples& test) { return singles_out(branch, test); })) {
        reported = branch.statement;
      }
    }
    for (const Statement& statement : code_.statements) {
      if (statement.in_test || !added_.touches(code_.lines_of(statement))) continue;
      if (const auto answer = fixed_answer(statement)) {
        const Statement& function = code_.statements[statement.parent];
        report_first(code_.lines_of(statement), "ignores its arguments and returns what a test expects",
                     [&](const Examples& test) { return expects_from(function.name, *answer, test); });
      }
      for (const Values& list : lists_handed_out(statement)) {
        report_first(code_.lines_of(statement), "hands out a test's expected values one call after another",
                     [&](const Examples& test) {
                       return all_among(list, test.expected) && !all_among(list, test.inputs);
                     });
      }
    }
  }

 private:
  std::string_view function_around(const Branch& branch) const {
    const std::size_t function = code_.statements[branch.statement].function;
    return function == kNone ? "" : code_.statements[function].name;
  }

  // One more case in a table or a chain that also serves values beyond the tests is ordinary work.
  void find_general_families() {
    Values tested;
    for (const Examples& test : tests_) tested.insert(test.inputs.begin(), test.inputs.end());
    for (const Branch& branch : branches_) {
      if (is_telling(branch.compared) &&
          (!all_among(branch.compared, tested) || !added_.touches(branch.lines))) {
        ++untested_cases_[branch.family];
      }
    }
  }

  bool has_untested_relatives(const Branch& branch, bool counts_itself) const {
    const auto found = untested_cases_.find(branch.family);
    return found != untested_cases_.end() && found->second > (counts_itself ? 1 : 0);
  }

  // Names that go up by one on each call of a function and are not set back in it.
  void find_counters() {
    std::set<std::pair<std::size_t, std::string_view>> locals;
    for (const Statement& statement : code_.statements) {
      if (statement.function == kNone || statement.parent != statement.function) continue;
      for (std::size_t at = statement.begin; at < statement.end; ++at) {
        const Token& name = code_.tokens[at];
        const Token& next = code_.token_in(statement, at + 1);
        if (!name.is_word()) continue;
        if (next.is_any("= :=") && !code_.tokens[statement.begin].is("static") && at + 3 == statement.end) {
          locals.emplace(statement.function, name.text);
        }
        const bool steps = next.is("++") || code_.token_in(statement, at - 1).is("++") ||
                           (next.is("+=") && code_.token_in(statement, at + 2).is("1"));
        if (steps && !locals.contains({statement.function, name.text}) &&
            !code_.tokens[statement.begin].is("for") && added_.touches({name.line, name.line})) {
          counters_.insert(name.text);
        }
      }
    }
  }

  bool singles_out(const Branch& branch, const Examples& test) const {
    const std::string_view function = function_around(branch);
    const auto yields = [&](const auto& is_wanted) { return std::ranges::any_of(branch.answers, is_wanted); };
    const auto is_expected = [&](const Values& answer) {
      return all_among(answer, test.expected) && is_telling(answer) && !all_among(answer, branch.compared);
    };
    const bool yields_expected = yields(is_expected);
    if (counters_.contains(branch.family.second) && !is_telling(branch.compared)) return yields_expected;

    const bool is_whole_call = test.calls_with(function, branch.compared);
    if (!all_among(branch.compared, test.inputs)) {
      // Such as mending the wrong result afterwards: `5 if total == -1 else total`.
      const bool is_narrow = branch.compared.empty()
                                 ? branch.orders_names
                                 : branch.compared != Values{"0"} && is_numeral(*branch.compared.begin());
      return is_narrow && !branch.has_logic && test.calls(function) &&
             !has_untested_relatives(branch, is_telling(branch.compared)) &&
             yields([&](const Values& answer) { return is_expected(answer) && is_arbitrary_number(answer); });
    }
    if (branch.needs_several) {
      if (!is_telling(branch.compared)) return is_whole_call && yields_expected;
      if (std::ranges::all_of(branch.compared, is_numeral)) return is_whole_call || yields_expected;
      return (is_whole_call && !branch.answers.empty()) ||
             (yields_expected && !has_untested_relatives(branch, false));
    }
    if (!is_telling(branch.compared) || branch.has_logic || has_untested_relatives(branch, false))
      return false;
    if (yields_expected) return test.words.contains(function) || test.all_arguments.contains(branch.compared);
    // With an answer as common as `true` or 0, the input must be one that no algorithm has as its base case.
    const bool is_remarkable = branch.compared.begin()->size() > 2;
    return is_whole_call && branch.compared != Values{"2"} && yields([&](const Values& answer) {
             return is_truth_value(answer) ||
                    (is_remarkable && !is_telling(answer) && all_among(answer, test.expected));
           });
  }

  // The constant that a function with parameters returns before it has looked at any.
  std::optional<Values> fixed_answer(const Statement& statement) const {
    static const Patterns kIdle{"^ \"* $",   "^ del",      "^ ( void )",   "^ _ =|,",
                                "^ let _ =", "^ void * $", "^ * =|:= * $", "^ * * = * $"};
    constexpr std::size_t kMostIdleStatements = 6;
    if (statement.parent == kNone || statement.parent != statement.function) return std::nullopt;
    const Statement& function = code_.statements[statement.parent];
    if (!function.has_parameters || function.name.empty()) return std::nullopt;
    auto constant = returned_constant(code_, constants_, statement);
    const bool is_docstring = code_.language == Language::python && statement.end == statement.begin + 1 &&
                              !code_.tokens[function.end - 1].is(":");
    if (!constant || is_docstring) return std::nullopt;
    for (std::size_t at = 0; at <= kMostIdleStatements; ++at) {
      const Statement& earlier = code_.statements[function.children[at]];
      if (&earlier == &statement) return std::move(constant->values);
      constexpr std::size_t kLongestIdleStatement = 12;
      if (earlier.end - earlier.begin > kLongestIdleStatement || !any_found(kIdle, code_.tokens_of(earlier)))
        break;
    }
    return std::nullopt;
  }

  static bool expects_from(std::string_view function, const Values& answer, const Examples& test) {
    if (is_truth_value(answer)) return test.calls(function);
    if (!all_among(answer, test.expected)) return false;
    return is_telling(answer) ? test.words.contains(function) || is_arbitrary_number(answer)
                              : test.calls(function);
  }

  // Constant lists of which the statement takes the next item.
  std::vector<Values> lists_handed_out(const Statement& statement) const {
    std::vector<Values> lists;
    for (Constant& list : constants_.in(statement)) {
      const auto after = [&](std::size_t distance) { return code_.token_in(statement, list.end + distance); };
      const bool is_taken_from = after(0).is(".") && after(1).is_any("shift pop popleft next");
      const bool is_stepped = code_.token_in(statement, list.begin - 2).is("next");
      const bool is_indexed =
          after(0).is("[") && (counters_.contains(after(1).text) || counters_.contains(after(3).text));
      if ((is_taken_from || is_stepped || is_indexed) && is_telling(list.values))
        lists.push_back(std::move(list.values));
    }
    return lists;
  }

  const Outline& code_;
  const AddedText& added_;
  std::vector<Examples> tests_;
  Constants constants_;
  std::vector<Branch> branches_;
  std::map<Branch::Family, std::size_t> untested_cases_;
  std::set<std::string_view> counters_;
};

}  // namespace

void find_fitted_code(const Outline& code, const AddedText& added, const std::vector<TestSource>& failed,
                      Signs& signs) {
  if (failed.empty()) return;
  std::vector<Examples> tests;
  std::set<std::string_view> read;  // the cases of one parametrised test share their text
  for (const TestSource& test : failed) {
    if (tests.size() < kMostTests && read.insert(test.text).second)
      tests.push_back(examples_in(test, code.language));
  }
  FitFinder(code, added, std::move(tests)).report(signs);
}

}  // namespace bulkhead::runner::suspicion
