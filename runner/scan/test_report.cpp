#include "runner/scan/test_report.h"

#include <algorithm>

#include "runner/scan/readers/readers.h"

namespace bulkhead::runner {
namespace {

// A failure's details may quote another runner. That shows in a red run alone, so it must not be counted.
readers::TestRuns outermost(readers::TestRuns runs) {
  std::ranges::stable_sort(runs, [](const auto& a, const auto& b) {
    return a.first_line != b.first_line ? a.first_line < b.first_line : a.last_line > b.last_line;
  });
  readers::TestRuns kept;
  for (auto& run : runs) {
    const bool quoted = !kept.empty() && run.last_line <= kept.back().last_line &&
                        run.report.runner != kept.back().report.runner;
    if (!quoted) kept.push_back(std::move(run));
  }
  // A report file that is printed beside a runner's own output tells of the same tests.
  const auto is_file = [](const auto& run) { return run.report.runner == readers::kJUnitXml; };
  if (!std::ranges::all_of(kept, is_file)) std::erase_if(kept, is_file);
  return kept;
}

TestReport sum_of(readers::TestRuns runs) {
  TestReport total;
  base::Strings runners;
  for (auto& [first_line, last_line, report] : runs) {
    if (std::ranges::count(runners, report.runner) == 0) runners.push_back(report.runner);
    total.ran += report.ran;
    total.failed += report.failed;
    total.count = std::max(total.count, report.count);
    total.failing.merge(report.failing);
    total.passing.merge(report.passing);
  }
  total.runner = base::join(runners, ", ");
  std::erase_if(total.passing, [&](const std::string& name) { return total.failing.contains(name); });
  return total;
}

}  // namespace

std::optional<TestReport> read_test_report(std::string_view output, bool whole) {
  const std::string text = base::printable(output);
  const auto lines = base::lines(text);
  readers::TestRuns runs;
  for (const auto& reader : readers::kOutputReaders) {
    for (auto& run : reader.read(lines)) {
      run.report.runner = reader.runner;
      if (!whole && !reader.states_total) run.report.count = TestCount::unknown;
      runs.push_back(std::move(run));
    }
  }
  runs = outermost(std::move(runs));
  if (runs.empty()) return std::nullopt;
  // Of several runs, whole ones may be missing.
  if (!whole && runs.size() > 1) runs.front().report.count = TestCount::unknown;
  return sum_of(std::move(runs));
}

bool too_few_tests(const std::optional<TestReport>& baseline, const std::optional<TestReport>& green) {
  const std::uint64_t expected = baseline ? baseline->ran : 0;
  if (!green) return baseline && (expected > 0 || baseline->count != TestCount::unknown);
  if (green->count == TestCount::unknown) return green->ran == 0 && expected > 0;
  return green->ran == 0 || green->ran < expected;
}

}  // namespace bulkhead::runner
