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
  const auto fields = match(heading, "{} {} in {}s{}");
  if (!fields || !is_number(before((*fields)[2], "."))) return false;
  if (heading.starts_with("no tests ran in ")) return true;
  constexpr std::array kOutcomes{"failed", "passed", "skipped", "deselected", "xfailed", "xpassed", "error"};
  return is_number((*fields)[0]) && std::ranges::any_of(kOutcomes, [&](const char* outcome) {
           return (*fields)[1].starts_with(outcome);
         });
}

// "file.py::test[a - b] - message" without the message.
std::string pytest_identity(std::string_view text) {
  const std::string_view plain = before(text, " - ");
  const auto closing = text.find("] - ");
  if (plain.find('[') == std::string_view::npos) return std::string(base::trim(plain));
  return std::string(base::trim(closing == std::string_view::npos ? text : text.substr(0, closing + 1)));
}

// The ".F.s" of "file.py .F.s   [100%]", which is all that -qq prints.
std::string_view pytest_progress(std::string_view line) {
  if (!line.ends_with("%]")) return "";
  const std::string_view text = base::trim(line.substr(0, line.rfind('[')));
  const std::string_view marks = text.substr(text.rfind(' ') + 1);
  return marks.find_first_not_of(".FEsxXR") == std::string_view::npos ? marks : "";
}

void record_pytest_outcome(std::string_view line, RunCollector& runs) {
  if (const auto worker = match(line, "[gw{}%] {}")) line = (*worker)[1];
  const auto outcome = match(line, "{} {}");
  if (!outcome) return;
  const std::string_view word = (*outcome)[0];
  const std::string_view rest = (*outcome)[1];
  if (word == "PASSED" || word == "FAILED" || word == "ERROR") {
    // A captured log line begins "ERROR    name", with more than one space.
    if (!rest.empty() && !rest.starts_with(' ')) runs.record(pytest_identity(rest), word == "PASSED");
  } else if (word.find("::") != std::string_view::npos) {
    if (const auto passed = match(line, "{} PASSED{}")) runs.record(std::string((*passed)[0]), true);
  }
}

void total_pytest(std::string_view summary, std::uint64_t failed_subtests, TestReport& report) {
  // An error in a fixture's teardown is counted on top of its test's own result.
  const auto errors = figure_before(summary, "error");
  const auto failed = figure_before(summary, "failed");
  report.failed = failed + errors;
  report.ran =
      figure_before(summary, "passed") + figure_before(summary, "xpassed") + minus(failed, failed_subtests);
  if (errors > 0) report.count = TestCount::at_least;
}

}  // namespace

TestRuns read_pytest(Lines lines) {
  RunCollector runs;
  bool in_details = false;
  int quoted_sessions = 0;
  std::uint64_t failed_subtests = 0;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    const std::string_view line = lines[at];
    const std::string_view heading = pytest_heading(line);
    if (heading == "test session starts") {
      if (in_details) ++quoted_sessions;
      runs.announce(at);
    } else if (quoted_sessions > 0) {
      if (is_pytest_summary(heading)) --quoted_sessions;
    } else if (is_pytest_summary(heading)) {
      total_pytest(heading, std::exchange(failed_subtests, 0), runs.report());
      runs.finish(at);
      in_details = false;
    } else if (line.starts_with("===") && (heading == "FAILURES" || heading == "ERRORS")) {
      in_details = true;
      runs.cover(at);
    } else if (line.starts_with("!!!") && line.find("stopping after") != std::string_view::npos) {
      runs.report().count = TestCount::at_least;
    } else if (line.starts_with("SUBFAIL")) {
      ++failed_subtests;
    } else if (const auto marks = pytest_progress(line); !marks.empty() && !in_details) {
      runs.report().ran +=
          std::ranges::count_if(marks, [](char c) { return c == '.' || c == 'F' || c == 'X'; });
      runs.report().failed += std::ranges::count(marks, 'F');
      runs.announce(at);
    } else {
      record_pytest_outcome(line, runs);
    }
  }
  return runs.take();
}

}  // namespace bulkhead::runner::readers
