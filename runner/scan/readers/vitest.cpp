#include "runner/scan/readers/readers.h"

namespace bulkhead::runner::readers {

TestRuns read_vitest(Lines lines) {
  RunCollector runs;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    const std::string_view line = lines[at];
    if (const auto header = match(line, " RUN  v{}.{}"); header && is_number((*header)[0])) {
      runs.break_off();
      runs.announce(at);
    } else if (const auto unloaded = match(line, " FAIL  {} [ {} ]")) {
      // Failures go to standard error, so they may come after the totals.
      runs.latest().failing.emplace((*unloaded)[0]);
      runs.latest().count = TestCount::at_least;
    } else if (const auto failure = match(line, " FAIL  {}")) {
      runs.latest().failing.emplace((*failure)[0]);
    } else if (const auto passed = match(line, " ✓ {}");
               passed && line.find(" > ") != std::string_view::npos) {
      runs.record(std::string(without_duration((*passed)[0])), true);
    } else if (line.starts_with("      Tests  ") && at > 0 && lines[at - 1].starts_with(" Test Files  ")) {
      TestReport& report = runs.report();
      report.ran = figure_before(line, "failed") + figure_before(line, "passed");
      report.failed = std::max(figure_before(line, "failed"), figure_before(lines[at - 1], "failed"));
      runs.finish(at);
    } else if (line.starts_with("No test files found, exiting with code")) {
      runs.finish(at);
    }
  }
  return runs.take();
}

}  // namespace bulkhead::runner::readers
