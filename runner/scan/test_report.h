#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/json_fwd.h"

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
  // Those stand-ins included. A test that passed when its runner tried it again is not among them.
  std::uint64_t failed = 0;
  // Identities: stable from one run to the next, and the same for a test whether it fails or passes.
  std::set<std::string> failing;
  std::set<std::string> passing;  // where the output names them
  // Whether `passing` has every test that passed. Only then does a name's absence from it mean anything.
  bool names_passes = false;
  // In which the runner reported tests or load errors, as it wrote them: absolute, or relative to its folder.
  std::set<std::string> files;
  // The members of `failing` that are no single test, but a file, module, package, hook or build that broke.
  // They never appear in `passing`, even once they are mended.
  std::set<std::string> unloaded;

  bool operator==(const TestReport&) const = default;
};

base::Json to_json(const TestReport& report);
// Members that are missing keep their defaults. Throws base::Json::exception for one of the wrong type.
TestReport test_report_from(const base::Json& stored);

// Reads a check's output while it is printed, in linear time and bounded memory.
class TestOutput {
 public:
  TestOutput();
  ~TestOutput();

  // A piece may end anywhere, even within a character.
  void feed(bool standard_error, std::string_view piece);
  // Call it once. Nothing unless the output is a known runner's.
  std::optional<TestReport> finish();

 private:
  class State;
  std::unique_ptr<State> state_;
};

// One line of POSIX sh, without a line end, to run before the check in the same shell. It exports the
// variables that ask runners to name the tests that pass, and starts no program.
std::string_view naming_prelude();

// The same as TestOutput, for output that was stored. `whole` is false when it has lost its middle.
std::optional<TestReport> read_test_report(std::string_view output, bool whole = true);

// Whether a build comes before the tests, which a clean checkout must do from the start.
bool compiles_its_tests(const TestReport& report);

// Whether a check that exited 0 ran fewer tests than the baseline did, or none.
bool too_few_tests(const std::optional<TestReport>& baseline, const std::optional<TestReport>& green);

}  // namespace bulkhead::runner
