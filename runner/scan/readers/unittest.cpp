#include <algorithm>

#include "runner/scan/readers/readers.h"

namespace bulkhead::runner::readers {
namespace {

// "test_adds (module.Case.test_adds) (n=1)" gives "module.Case.test_adds". Before Python 3.11 the brackets
// hold the class alone.
std::optional<std::string> unittest_identity(std::string_view text) {
  const auto fields = match(text, "{} ({}){}");
  if (!fields || (*fields)[0].empty() || contains((*fields)[0], " ") || contains((*fields)[1], " "))
    return std::nullopt;
  const std::string_view scope = (*fields)[1];
  const std::string method = "." + std::string((*fields)[0]);
  return std::string(scope) + (scope.ends_with(method) ? "" : method);
}

bool is_unittest_fixture(std::string_view identity) {
  const std::string_view method = after_last(identity, ".");
  return method == "setUpClass" || method == "tearDownClass" || method == "setUpModule" ||
         method == "tearDownModule";
}

class UnittestReader final : public Reader {
 public:
  using Reader::Reader;

  void read(const Line& line) override {
    if (started_) return read_verdict(line.whole, line.number);
    if (match_counted(line.whole, "Ran {} test{} in {}s") && line.previous.ends_with("-----")) {
      started_ = figure_after(line.whole, "Ran ");
      total_line_ = line.number;
    } else if (line.whole.starts_with("-----") || line.whole.starts_with("=====")) {
      // The row of ".sF" marks precedes the first rule.
      if (!line.previous.empty() && line.previous.find_first_not_of(".sFExu") == std::string_view::npos) {
        dots_ = std::ranges::count(line.previous, '.');
      }
    } else if (line.previous.starts_with("=====")) {
      read_failure(line);
    } else if (!line.prefixed) {
      read_progress(line);
    }
  }

 private:
  void end() override {
    if (started_) read_verdict("", total_line_);
  }

  void read_progress(const Line& line) {
    const std::string_view start = before(line.whole, " ... ");
    if (auto name = start.ends_with(')') ? unittest_identity(start) : std::nullopt) {
      running_ = clipped(*name);
      if (start != line.whole) runs_.cover(line.number);
    }
    // A docstring, or what the test prints, pushes the outcome to a later line.
    if (!running_.empty() && (line.whole.ends_with(" ... ok") || line.whole == "ok")) {
      runs_.pass(std::exchange(running_, {}), line.number);
    }
  }

  void read_failure(const Line& line) {
    const auto failure = match(line.whole, "{}: {}");
    if (!failure ||
        ((*failure)[0] != "FAIL" && (*failure)[0] != "ERROR" && (*failure)[0] != "UNEXPECTED SUCCESS"))
      return;
    const std::string identity = unittest_identity((*failure)[1]).value_or(std::string((*failure)[1]));
    runs_.cover(line.number);
    if (identity.starts_with("unittest.loader._FailedTest.")) {
      ++failed_imports_;
      runs_.fail_to_load(identity);
    } else if (is_unittest_fixture(identity)) {
      runs_.fail_to_load(identity);
    } else if (!runs_.report().failing.contains(identity)) {  // each subtest has an entry
      runs_.fail(identity);
    }
  }

  // "OK (skipped=1)" or "FAILED (failures=1, errors=2, expected failures=1)"
  void read_verdict(std::string_view verdict, std::size_t line) {
    const std::uint64_t started = *std::exchange(started_, std::nullopt);
    Totals totals = runs_.tally();
    if (verdict.starts_with("OK")) totals.failed = totals.stand_ins = 0;
    if (verdict.starts_with("FAILED") && totals.failed + totals.stand_ins == 0) totals.failed = 1;
    const auto not_passed = figure_after(verdict, "skipped=") + figure_after(verdict, "expected failures=") +
                            std::exchange(failed_imports_, 0) + totals.failed;
    // A class that skips itself is among the skipped but was never started, so the passes seen are a floor.
    const auto seen = std::max(totals.passed, std::exchange(dots_, 0));
    totals.passed = std::max(minus(started, not_passed), std::min(started, seen));
    runs_.finish(line, totals);
  }

  std::string running_;
  std::optional<std::uint64_t> started_;  // between "Ran 3 tests" and the verdict
  std::size_t total_line_ = 0;
  std::uint64_t dots_ = 0;
  std::uint64_t failed_imports_ = 0;
};

}  // namespace

std::unique_ptr<Reader> make_unittest_reader(RunCollector runs) {
  return std::make_unique<UnittestReader>(std::move(runs));
}

}  // namespace bulkhead::runner::readers
