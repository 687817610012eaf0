#include <algorithm>
#include <map>

#include "runner/scan/readers/readers.h"

namespace bulkhead::runner::readers {
namespace {

// By its name alone, as in ":app:test" and ":integrationTest".
bool is_gradle_test_task(std::string_view path) {
  const std::string_view name = after_last(path, ":");
  if (name.starts_with("clean") || name.starts_with("compile")) return false;
  return name == "test" || name.ends_with("Test");
}

// Gradle names the tests that fail, and those that pass only if the build asks for that. It has no totals for
// a green run.
class GradleReader final : public Reader {
 public:
  using Reader::Reader;

  void read(const Line& line) override {
    if (const auto task = match(line.whole, "> Task {}")) {
      read_task((*task)[0], line.number);
    } else if (line.whole.starts_with("BUILD SUCCESSFUL") || line.whole.starts_with("BUILD FAILED")) {
      last_line_ = line.number;
      finish(line.whole.starts_with("BUILD SUCCESSFUL"));
    } else if (!task_.empty() && line.indent == 0 && !line.prefixed && contains(line.whole, " > ")) {
      const std::string_view outcome = after_last(line.whole, " ");
      if (outcome != "PASSED" && outcome != "FAILED") return;
      read_result(line.whole.substr(0, line.whole.size() - outcome.size() - 1), outcome == "PASSED",
                  line.number);
    }
  }

 private:
  // "BUILD FAILED" goes to the other stream.
  void end() override { finish(false); }

  void read_task(std::string_view text, std::size_t line) {
    task_ = clipped(before(text, " "));
    task_line_ = line;
    const bool has_no_tests = text.ends_with(" NO-SOURCE") || text.ends_with(" SKIPPED");
    if (is_gradle_test_task(task_) && !has_no_tests) note_task(false);
  }

  void note_task(bool named_a_pass) {
    if (tasks_.contains(task_) || runs_.afford(Ration::guesses, task_)) tasks_[task_] |= named_a_pass;
  }

  void read_result(std::string_view test, bool passed, std::size_t line) {
    runs_.announce(task_line_);
    last_line_ = line;
    const std::string identity = qualified(task_, " ", test);
    const std::string_view method = after_last(test, " > ");
    if (passed) {
      note_task(true);
      runs_.report().failing.erase(identity);  // it was tried again
      runs_.pass(identity, line);
    } else if (method == "initializationError" || method == "classMethod" || method == "executionError") {
      runs_.fail_to_load(identity);
    } else {
      runs_.fail(identity);
    }
  }

  void finish(bool succeeded) {
    const auto tasks = std::exchange(tasks_, {});
    task_.clear();
    if (!runs_.announced()) return;
    const bool all_named =
        !tasks.empty() && std::ranges::all_of(tasks, [](const auto& task) { return task.second; });
    TestReport& report = runs_.report();
    Totals totals{runs_.tally().passed, minus(report.failing.size(), report.unloaded.size()),
                  report.unloaded.size()};
    if (!all_named) {
      runs_.passes_are_unnamed();
      report.count = totals.passed == 0 ? TestCount::unknown : TestCount::at_least;
      // A failure that passed on a second try looks like any other, so the build's word has to do.
      if (succeeded) totals.failed = totals.stand_ins = 0;
    }
    // Gradle does not start the remaining tasks.
    if (!succeeded) runs_.count_is_a_floor();
    runs_.finish(last_line_, totals);
  }

  std::string task_;
  std::size_t task_line_ = 0;
  std::size_t last_line_ = 0;
  std::map<std::string, bool> tasks_;  // those that run tests, and whether each named a pass
};

}  // namespace

std::unique_ptr<Reader> make_gradle_reader(RunCollector runs) {
  return std::make_unique<GradleReader>(std::move(runs));
}

}  // namespace bulkhead::runner::readers
