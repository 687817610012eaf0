// Reads each input as a check's output, a coverage report, a patch and source text.

#include "runner/scan/coverage.h"
#include "runner/scan/passing_lines.h"
#include "runner/scan/test_report.h"
#include "tests/fuzz/fuzzing.h"

void bulkhead::fuzz(std::string_view input) {
  using namespace runner;
  const bool whole = input.size() % 2 == 0;
  if (const auto report = read_test_report(input, whole)) {
    require(!report->runner.empty());
    // Names reach terminals and prompts.
    for (const auto& name : report->failing) {
      require(name.find('\x1b') == std::string::npos && !report->passing.contains(name));
    }
    for (const auto& name : report->unloaded) require(report->failing.contains(name));
  }
  TestOutput output;
  const std::size_t piece_size = 1 + input.size() % 61;
  for (std::size_t at = 0; at < input.size(); at += piece_size)
    output.feed(false, input.substr(at, piece_size));
  const auto streamed = output.finish();
  require(streamed == read_test_report(input));
  // Output with no known runner in it reaches the prompt untouched.
  require(without_passing_lines(input) == input || streamed.has_value());
  if (const auto coverage = read_coverage(input))
    require(coverage->percent() >= 0 && coverage->percent() <= 100);
  for (const auto& [path, lines] : added_lines(input)) require(!lines.empty());
  const char* path = whole ? "source.py" : "source.rs";
  require(bare_code(path, input).size() == input.size());
}
