#include <algorithm>
#include <map>

#include "base/json.h"
#include "runner/scan/readers/readers.h"

namespace bulkhead::runner::readers {
namespace {

struct GoResult {
  std::string test;
  bool passed;
  std::size_t line;
  std::size_t start_line;  // of its "=== RUN", if it has one
};

// What is known of a package before the line that names it.
struct GoPackage {
  bool verbose = false;
  bool lost_results = false;
  std::vector<GoResult> results;
  std::map<std::string, std::size_t, std::less<>> running;  // with the lines that started them

  void add(RunCollector& runs, GoResult result) {
    if (runs.afford(result.passed ? Ration::passes : Ration::failures, result.test)) {
      results.push_back(std::move(result));
    } else {
      lost_results = true;
    }
  }
};

// `rest` follows the package's name: "\t0.002s", " [build failed]", "\t(cached) [no tests to run]".
void finish_go_package(RunCollector& runs, const GoPackage& package, std::string_view name,
                       std::string_view rest, bool ok, std::size_t line) {
  for (const auto& result : package.results) {
    if (result.passed) {
      runs.pass(qualified(name, ".", result.test), result.line);
      if (result.start_line != result.line) runs.mark(result.start_line, LineRole::aside);
    } else if (!ok) {
      runs.fail(qualified(name, ".", result.test));
    }
  }
  if (!ok && runs.tally().failed == 0) runs.fail_to_load(name);
  Totals totals = runs.tally();
  const bool ran_any = !rest.ends_with(" failed]") && !contains(rest, "[no tests to run]");
  if (package.lost_results || !package.running.empty() || (!package.verbose && ran_any)) {
    runs.passes_are_unnamed();
    runs.count_is_a_floor();
  }
  // Without -v only failures are named, so the one figure that red and green share is the packages that ran.
  if (!package.verbose) totals = {.passed = ran_any ? 1U : 0U, .stand_ins = totals.failed + totals.stand_ins};
  runs.finish(line, totals);
}

class GoReader final : public Reader {
 public:
  using Reader::Reader;

  void read(const Line& line) override {
    if (const auto start = match(line.whole, "=== RUN {}")) {
      package_.verbose = true;
      runs_.cover(line.number);
      const std::string_view test = clipped(base::trim((*start)[0]));
      if (runs_.afford(Ration::guesses, test)) {
        package_.running.emplace(test, line.number);
      } else {
        package_.lost_results = true;
      }
    } else if (const auto result = match(line.whole, "{}--- {}: {} ({}s)"); result && !line.prefixed) {
      read_result((*result)[1], clipped((*result)[2]), line.number);
    } else if (line.whole.starts_with("ok  \t") || line.whole.starts_with("FAIL\t")) {
      read_package(line);
    } else if (match(line.whole, "?   \t{}\t[no test files]") && !runs_.covered()) {
      runs_.finish(line.number, {});
    }
  }

 private:
  void read_result(std::string_view outcome, std::string_view test, std::size_t line) {
    if (outcome != "PASS" && outcome != "FAIL" && outcome != "SKIP") return;
    if (!package_.running.contains(test) && cut_short_.running.contains(test)) resume(test);
    std::size_t start_line = line;
    if (const auto running = package_.running.find(test); running != package_.running.end()) {
      start_line = running->second;
      package_.running.erase(running);
    } else if (package_.verbose && !package_.lost_results) {
      return;  // it never started, so a test only printed this
    }
    runs_.cover(line);
    if (outcome != "SKIP") package_.add(runs_, {std::string(test), outcome == "PASS", line, start_line});
  }

  void read_package(const Line& line) {
    const std::string_view text = line.whole.substr(5);
    const std::string_view name = text.substr(0, text.find_first_of(" \t"));
    if (name == text) return;
    runs_.cover(line.number);
    const std::size_t first_line = runs_.first_line();
    GoPackage package = std::exchange(package_, {});
    // Results that were given once already are left out here, or many such lines would take quadratic time.
    std::vector<GoResult> earlier = std::exchange(resumed_results_, {});
    if (package.running.empty()) std::ranges::move(earlier, std::back_inserter(package.results));
    finish_go_package(runs_, package, name, text.substr(name.size()), line.whole.starts_with("ok"),
                      line.number);
    if (package.running.empty()) return;
    cut_short_ = std::move(package);
    cut_short_earlier_ = std::move(earlier);
    cut_short_line_ = first_line;
  }

  // The package that seemed to crash goes on, so the line that ended it came from a `go test` that this test
  // ran.
  void resume(std::string_view test) {
    const std::size_t start_line = cut_short_.running.find(test)->second;
    package_ = std::exchange(cut_short_, {});
    resumed_results_ = std::exchange(cut_short_earlier_, {});
    for (auto& result : std::exchange(package_.results, {})) {
      if (result.passed || result.line < start_line) resumed_results_.push_back(std::move(result));
    }
    runs_.break_off();
    runs_.cover(cut_short_line_);
  }

  GoPackage package_;
  std::vector<GoResult> resumed_results_;  // the package's own, from before the last resume()
  GoPackage cut_short_;                    // the last one that ended while tests were running
  std::vector<GoResult> cut_short_earlier_;
  std::size_t cut_short_line_ = 0;
};

std::string go_event_member(const base::Json& event, const char* name) {
  const auto found = event.find(name);
  return found != event.end() && found->is_string() ? found->get<std::string>() : "";
}

class GoJsonReader final : public Reader {
 public:
  using Reader::Reader;

  void read(const Line& line) override {
    // Most events carry a line of output, and are not worth parsing.
    if (!line.whole.starts_with(R"({"Time":)") || contains(line.whole, R"("Action":"output")")) return;
    const base::Json event = base::parse_json(line.whole).value_or(base::Json());
    const std::string action = go_event_member(event, "Action");
    if (action != "pass" && action != "fail" && action != "skip") return;
    // JSON can spell control characters that the line itself did not have.
    const std::string name(clipped(base::printable(go_event_member(event, "Package"))));
    const std::string test(clipped(base::printable(go_event_member(event, "Test"))));
    if (name.empty() || (!packages_.contains(name) && !runs_.afford(Ration::failures, name))) return;
    last_line_ = line.number;
    GoPackage& package = packages_[name];
    package.verbose = true;
    if (test.empty()) {
      finish_go_package(runs_, package, name, "", action != "fail", line.number);
      packages_.erase(name);
    } else if (action != "skip") {
      package.add(runs_, {test, action == "pass", line.number, line.number});
    }
  }

 private:
  void end() override {
    for (auto& [name, package] : packages_) {
      package.lost_results = true;
      const bool ok = std::ranges::all_of(package.results, &GoResult::passed);
      finish_go_package(runs_, package, name, "", ok, ++last_line_);
    }
  }

  std::map<std::string, GoPackage> packages_;  // their events interleave
  std::size_t last_line_ = 0;
};

}  // namespace

std::unique_ptr<Reader> make_go_reader(RunCollector runs) {
  return std::make_unique<GoReader>(std::move(runs));
}

std::unique_ptr<Reader> make_go_json_reader(RunCollector runs) {
  return std::make_unique<GoJsonReader>(std::move(runs));
}

}  // namespace bulkhead::runner::readers
