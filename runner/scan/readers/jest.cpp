#include "runner/scan/readers/readers.h"

namespace bulkhead::runner::readers {

TestRuns read_jest(Lines lines) {
  constexpr std::string_view kJoint = " › ";
  RunCollector runs;
  Outline outline(kJoint);
  std::string_view file;
  bool file_failed = false;
  bool in_list = false;  // of a file's tests, which ends at a blank line
  for (std::size_t at = 0; at < lines.size(); ++at) {
    const std::string_view text = base::trim(lines[at]);
    const std::size_t indent = indent_of(lines[at]);
    if (indent <= 1 && (text.starts_with("PASS ") || text.starts_with("FAIL "))) {
      file = without_duration(base::trim(text.substr(4)));
      file_failed = text.starts_with("FAIL");
      outline.enter(0, file);
      in_list = true;
    } else if (lines[at] == "  ● Test suite failed to run") {
      runs.record(std::string(file), false);
      runs.report().count = TestCount::at_least;
      runs.cover(at);
    } else if (const auto failure = match(lines[at], "  ● {}")) {
      if (!file_failed || (*failure)[0] == "Console") continue;
      runs.record(qualified(file, kJoint, (*failure)[0]), false);
      runs.cover(at);
    } else if (indent == 0 && match(text, "Tests: {} total") && at > 0 &&
               lines[at - 1].starts_with("Test Suites:")) {
      TestReport& report = runs.report();
      report.ran = figure_before(text, "failed") + figure_before(text, "passed");
      report.failed = std::max(figure_before(text, "failed"), figure_before(lines[at - 1], "failed"));
      runs.finish(at);
    } else if (lines[at].starts_with("No tests found, exiting with code")) {
      runs.finish(at);
    } else if (text.empty() || !in_list) {
      in_list = false;
    } else if (const auto passed = match(text, "✓ {}")) {
      runs.record(outline.path_to(indent, without_duration((*passed)[0])), true);
    } else {
      outline.enter(indent, text);
    }
  }
  return runs.take();
}

}  // namespace bulkhead::runner::readers
