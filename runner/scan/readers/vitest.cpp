#include "runner/scan/readers/readers.h"

namespace bulkhead::runner::readers {
namespace {

// Drops a closing "3ms", "(retry x1)" or "(repeat x2)". As with without_duration(), failures need this too.
std::string_view vitest_identity(std::string_view text) {
  for (;;) {
    const std::string_view last = after_last(text, " ");
    const std::string_view rest = text.substr(0, minus(text.size(), last.size() + 1));
    if (!rest.empty() && is_duration(last)) {
      text = rest;
    } else if (match_counted(last, "x{})") && (rest.ends_with(" (retry") || rest.ends_with(" (repeat"))) {
      text = rest.substr(0, rest.rfind(' '));
    } else {
      return text;
    }
  }
}

// The file in "|project| a.test.js > name", "a.test.js [ a.test.js ]" or "a.test.js (3 tests) 2ms".
std::string_view vitest_file(std::string_view text) {
  return after_last(base::trim(before(before(before(text, " > "), " [ "), " (")), " ");
}

class VitestReader final : public Reader {
 public:
  explicit VitestReader(RunCollector runs) : Reader(runs), failures_(std::move(runs)) {}

  void read(const Line& line) override {
    if (match_counted(line.whole, " RUN  v{}.{}")) {
      runs_.begin(line.number);
      runs_.announce(line.number);
    } else if (line.whole.starts_with("⎯") && contains(line.whole, " Failed ")) {
      in_suites_ = contains(line.whole, " Failed Suites ");
    } else if (const auto failure = match(line.whole, " FAIL  {}")) {
      read_failure((*failure)[0]);
    } else if (const auto passed = match(line.whole, " ✓ {}"); passed && runs_.announced()) {
      runs_.note_file(vitest_file((*passed)[0]));
      if (contains(line.whole, " > ")) runs_.pass(vitest_identity((*passed)[0]), line.number);
    } else if (line.whole.starts_with("      Tests  ") && line.previous.starts_with(" Test Files  ")) {
      const auto failed = figure_before(line.whole, "failed");
      runs_.finish(line.number, {figure_before(line.whole, "passed"), failed,
                                 minus(figure_before(line.previous, "failed"), failed)});
    } else if (line.whole.starts_with("No test files found, exiting with code")) {
      runs_.finish(line.number, {});
    }
  }

 private:
  void end() override {
    if (!failures_.report().failing.empty()) failures_.finish_as_supplement({});
  }

  void read_failure(std::string_view text) {
    const auto unloaded = match(text, "{} [ {} ]");
    // In colour, Jest's heading for a file looks like the start of these.
    if (!unloaded && !contains(text, " > ")) return;
    failures_.note_file(vitest_file(text));
    if (in_suites_) {
      failures_.fail_to_load(unloaded ? (*unloaded)[0] : text);
    } else {
      failures_.fail(vitest_identity(text));
    }
  }

  RunCollector failures_;   // they go to standard error, and the totals to standard output
  bool in_suites_ = false;  // in the list of files and hooks that failed, rather than that of tests
};

}  // namespace

std::unique_ptr<Reader> make_vitest_reader(RunCollector runs) {
  return std::make_unique<VitestReader>(std::move(runs));
}

}  // namespace bulkhead::runner::readers
