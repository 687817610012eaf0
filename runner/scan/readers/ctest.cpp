#include "runner/scan/readers/readers.h"

namespace bulkhead::runner::readers {
namespace {

// "1/4 Test #1: name .....***Failed    0.00 sec". A test that is repeated has a line each time.
void record_ctest_result(std::string_view line, TestReport& report) {
  const auto fields = match(line, "{}Test {}: {} .{} sec");
  if (!fields || !base::trim((*fields)[1]).starts_with('#')) return;
  const std::string name((*fields)[2]);
  const std::string_view outcome = (*fields)[3];
  if (match(outcome, "{}***Skipped{}") || match(outcome, "{}(Disabled){}")) return;
  report.failing.erase(name);
  report.passing.erase(name);
  (match(outcome, "{}***{}") ? report.failing : report.passing).insert(name);
  report.failed = report.failing.size();
  report.ran = report.passing.size() + report.failed;
}

}  // namespace

TestRuns read_ctest(Lines lines) {
  RunCollector runs;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    const std::string_view line = lines[at];
    if (line.starts_with("Test project /")) {
      runs.announce(at);
    } else if (line == "No tests were found!!!" || match(line, "{}% tests passed{} out of {}")) {
      runs.finish(at);
    } else {
      record_ctest_result(line, runs.report());
    }
  }
  return runs.take();
}

}  // namespace bulkhead::runner::readers
