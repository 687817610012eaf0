#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace bulkhead::runner {

// How far TestReport::ran can be relied on, from best to worst.
enum class TestCount {
  exact,     // the runner's own total; a run told to stop at its first failure may still have left tests out
  at_least,  // it broke off, could not load or build some tests, or names only packages, as plain `go test`
             // does
  unknown,   // this kind of output gives no figure that can be compared with another run's
};

// What a test runner's output says. Several runners in one output add up, but not one whose output another
// only quotes, as `ctest --output-on-failure` does.
struct TestReport {
  std::string runner;  // "pytest", "unittest", ...; several are joined with ", "
  // Passed and failed. Skipped tests and expected failures do not count, nor do the stand-ins that runners
  // report for a broken import or hook, so that a red run never counts more than a green one of the same
  // suite.
  std::uint64_t ran = 0;
  TestCount count = TestCount::exact;
  std::uint64_t failed = 0;       // those stand-ins included
  std::set<std::string> failing;  // identities, stable from one run to the next
  std::set<std::string> passing;  // where the output names them
};

// Nothing unless the output is a known runner's. `whole` is false when it has lost its middle.
std::optional<TestReport> read_test_report(std::string_view output, bool whole = true);

// Whether a check that exited 0 ran fewer tests than the baseline did, or none.
bool too_few_tests(const std::optional<TestReport>& baseline, const std::optional<TestReport>& green);

}  // namespace bulkhead::runner
