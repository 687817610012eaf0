// Reads each input as a check's output, a coverage report, a patch and source text.

#include "runner/scan/coverage.h"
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
  }
  if (const auto coverage = read_coverage(input))
    require(coverage->percent() >= 0 && coverage->percent() <= 100);
  for (const auto& [path, lines] : added_lines(input)) require(!lines.empty());
  const char* path = whole ? "source.py" : "source.rs";
  require(bare_code(path, input).size() == input.size());
}
