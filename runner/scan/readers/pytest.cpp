#include <algorithm>

#include "runner/scan/readers/readers.h"

namespace bulkhead::runner::readers {
namespace {

// The text of "==== text ====", or of a line without the rules.
std::string_view pytest_heading(std::string_view line) {
  const auto start = line.find_first_not_of("= ");
  return start == std::string_view::npos ? "" : line.substr(start, line.find_last_not_of("= ") + 1 - start);
}

// "1 failed, 2 passed in 0.02s"
bool is_pytest_summary(std::string_view heading) {
  if (heading.starts_with("no tests ran in ")) return true;
  const auto fields = match_counted(heading, "{} {} in {}s{}");
  if (!fields || !is_number(before((*fields)[2], "."))) return false;
  constexpr std::array kOutcomes{"failed", "passed", "skipped", "deselected", "xfailed", "xpassed", "error"};
  return std::ranges::any_of(kOutcomes,
                             [&](const char* outcome) { return (*fields)[1].starts_with(outcome); });
}

// "file.py::test[a - b] - message" without the message.
std::string_view pytest_identity(std::string_view text) {
  const auto test = text.find("::");
  if (test == std::string_view::npos) return before(text, " - ");
  if (text.find(" - ") < test) return before(text, " - ");
  const auto end = text.find_first_of(" [", test);
  if (end == std::string_view::npos || text[end] == ' ') return text.substr(0, end);
  const auto closing = std::min(text.find("] - ", end), text.find("] <- ", end));
  return closing == std::string_view::npos ? text : text.substr(0, closing + 1);
}

// The ".F.s" of "file.py .F.s   [100%]", which is all that -qq prints.
std::string_view pytest_progress(std::string_view line) {
  if (!line.ends_with("%]")) return "";
  const std::string_view text = base::trim(line.substr(0, line.rfind('[')));
  const std::string_view marks = text.substr(text.rfind(' ') + 1);
  return marks.find_first_not_of(".FEsxXR") == std::string_view::npos ? marks : "";
}

class PytestReader final : public Reader {
 public:
  using Reader::Reader;

  void read(const Line& line) override {
    const bool ruled = line.whole.starts_with('=');
    const std::string_view heading = ruled ? pytest_heading(line.whole) : line.whole;
    // Under -s, a session that a test starts begins in the middle of a line.
    if (line.whole.ends_with('=') && !line.prefixed && contains(line.whole, "= test session starts =")) {
      begin_session(line, true);
    } else if (is_pytest_summary(heading)) {
      read_summary(heading, ruled, line.number);
    } else if (ruled && (heading == "FAILURES" || heading == "ERRORS" || heading == "PASSES")) {
      part_ = Part::details;
      runs_.cover(line.number);
    } else if (ruled && heading == "short test summary info") {
      part_ = Part::short_summary;
      runs_.cover(line.number);
    } else if (line.whole.starts_with("!!!")) {
      if (contains(line.whole, "stopping after")) runs_.count_is_a_floor();
      // No test has run, so whatever failed is a file or a class.
      if (contains(line.whole, "during collection")) runs_.report().unloaded = runs_.report().failing;
    } else if (line.whole.starts_with("SUBFAIL")) {
      ++failed_subtests_;
    } else if (line.prefixed) {
      return;
    } else if (const auto marks = pytest_progress(line.whole); !marks.empty()) {
      read_progress(line, marks);
    } else {
      read_outcome(line);
    }
  }

 private:
  enum class Part { progress, details, short_summary };

  void begin_session(const Line& line, bool has_banner) {
    runs_.begin(line.number, has_banner);
    runs_.announce(line.number);
    part_ = Part::progress;
  }

  void read_progress(const Line& line, std::string_view marks) {
    const bool names_file = !line.whole.starts_with(marks) || line.whole[marks.size()] != ' ';
    // With -q, this is the first that a session prints.
    if (!names_file && part_ != Part::progress) begin_session(line, false);
    if (part_ != Part::progress) return;
    if (names_file) runs_.note_file(before(line.whole, " "));
    runs_.report().ran +=
        std::ranges::count_if(marks, [](char c) { return c == '.' || c == 'F' || c == 'X'; });
    runs_.report().failed += std::ranges::count(marks, 'F');
    runs_.announce(line.number);
  }

  void read_outcome(const Line& line) {
    const auto worker = match(line.whole, "[gw{}%] {}");
    if (worker || part_ == Part::short_summary) {
      if (const auto outcome = match(worker ? (*worker)[1] : line.whole, "{} {}")) {
        record((*outcome)[0], base::trim((*outcome)[1]), line.number);
      }
    } else if (runs_.announced() && contains(before(line.whole, " "), "::")) {
      for (const std::string_view word : {" PASSED", " XPASS", " FAILED", " ERROR"}) {
        const auto end = line.whole.rfind(word);
        if (end != std::string_view::npos)
          return record(word.substr(1), line.whole.substr(0, end), line.number);
      }
    }
  }

  void record(std::string_view word, std::string_view text, std::size_t line) {
    const bool passed = word == "PASSED" || word == "XPASS";
    if (!passed && word != "FAILED" && word != "ERROR") return;
    const std::string identity(clipped(pytest_identity(text)));
    runs_.note_file(before(identity, "::"));
    // With -v, a test is named both when it runs and in the short summary.
    if (passed && runs_.report().passing.contains(identity)) {
      runs_.mark(line, LineRole::pass);
    } else if (passed) {
      runs_.pass(identity, line);
    } else if (!contains(identity, "::") && word == "ERROR") {
      runs_.fail_to_load(identity);
    } else if (!runs_.report().failing.contains(identity)) {
      runs_.fail(identity);
    }
  }

  void read_summary(std::string_view summary, bool ruled, std::size_t line) {
    const auto failed_subtests = std::exchange(failed_subtests_, 0);
    part_ = Part::progress;
    // A session with a banner rules its summary, so this one is from a quiet session that a test started.
    if (!ruled && runs_.has_banner()) {
      runs_.report().failing.clear();
      return;
    }
    const auto failed = figure_before(summary, "failed");
    const auto failed_tests = minus(failed, failed_subtests);
    // An error in a fixture's teardown is counted on top of its test's own result.
    const Totals totals{figure_before(summary, "passed") + figure_before(summary, "xpassed"), failed_tests,
                        figure_before(summary, "error") + failed - failed_tests};
    if (ruled) {
      runs_.finish_after_banner(line, totals);
    } else {
      runs_.finish(line, totals);
    }
    if (runs_.covered()) part_ = Part::details;
  }

  Part part_ = Part::progress;
  std::uint64_t failed_subtests_ = 0;
};

}  // namespace

std::unique_ptr<Reader> make_pytest_reader(RunCollector runs) {
  return std::make_unique<PytestReader>(std::move(runs));
}

}  // namespace bulkhead::runner::readers
