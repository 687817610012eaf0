#include <algorithm>

#include "runner/scan/readers/readers.h"

namespace bulkhead::runner::readers {
namespace {

// "test_adds (module.Case.test_adds) (n=1)" gives "module.Case.test_adds". Before Python 3.11 the brackets
// hold the class alone.
std::optional<std::string> unittest_identity(std::string_view text) {
  const auto fields = match(text, "{} ({}){}");
  if (!fields || (*fields)[0].empty() || (*fields)[0].find(' ') != std::string_view::npos)
    return std::nullopt;
  const std::string_view scope = (*fields)[1];
  const std::string method = "." + std::string((*fields)[0]);
  return std::string(scope) + (scope.ends_with(method) ? "" : method);
}

// Whether the line is the row of ".sF" marks that precedes the first rule.
bool is_unittest_progress(Lines lines, std::size_t at) {
  return lines[at].find_first_not_of(".sFExu") == std::string_view::npos && at + 1 < lines.size() &&
         (lines[at + 1].starts_with("-----") || lines[at + 1].starts_with("====="));
}

// `verdict` is "OK (skipped=1)" or "FAILED (failures=1, errors=2, expected failures=1)".
void total_unittest(std::uint64_t started, std::string_view verdict, TestReport& report) {
  const std::uint64_t unloaded = std::ranges::count_if(report.failing, [](const std::string& name) {
    return name.starts_with("unittest.loader._FailedTest.");
  });
  const auto left_out =
      figure_after(verdict, "skipped=") + figure_after(verdict, "expected failures=") + unloaded;
  // A class that skips itself is among the skipped but was never started, so the passes seen are a floor.
  report.ran = std::max(minus(started, left_out), std::min(started, report.ran));
  report.failed = report.failing.size();
  if (unloaded > 0) report.count = TestCount::at_least;
}

}  // namespace

TestRuns read_unittest(Lines lines) {
  RunCollector runs;
  std::string running;  // a test with a docstring has its outcome on the next line
  for (std::size_t at = 0; at < lines.size(); ++at) {
    const std::string_view line = lines[at];
    const auto total = match(line, "Ran {} test{} in {}s");
    if (total && is_number((*total)[0]) && at > 0 && lines[at - 1].ends_with("-----")) {
      total_unittest(figure_after(line, "Ran "), at + 2 < lines.size() ? lines[at + 2] : "", runs.report());
      runs.finish(at);
    } else if (const auto failure = match(line, "{}: {}");
               failure && at > 0 && lines[at - 1].starts_with("=====")) {
      if ((*failure)[0] != "FAIL" && (*failure)[0] != "ERROR" && (*failure)[0] != "UNEXPECTED SUCCESS")
        continue;
      runs.record(unittest_identity((*failure)[1]).value_or(std::string((*failure)[1])), false);
      runs.cover(at);
    } else if (is_unittest_progress(lines, at)) {
      runs.report().ran += std::ranges::count(line, '.');
    } else {
      if (auto name = unittest_identity(line)) running = std::move(*name);
      if (!line.ends_with(" ... ok") || running.empty()) continue;
      runs.record(std::exchange(running, {}), true);
      ++runs.report().ran;
    }
  }
  return runs.take();
}

}  // namespace bulkhead::runner::readers
