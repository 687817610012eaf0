#include "runner/scan/readers/readers.h"

namespace bulkhead::runner::readers {

TestRuns read_googletest(Lines lines) {
  RunCollector runs;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    const std::string_view line = lines[at];
    if (line.starts_with("[==========] Running ")) {
      runs.break_off();
      runs.announce(at);
    } else if (match(line, "[==========] {} from {} ran.{}") && at + 1 < lines.size()) {
      const auto skipped = at + 2 < lines.size() ? figure_after(lines[at + 2], "[  SKIPPED ] ") : 0;
      TestReport& report = runs.report();
      report.ran = minus(figure_after(line, "] "), skipped);
      report.failed = minus(report.ran, figure_after(lines[at + 1], "[  PASSED  ] "));
      runs.finish(at);
    } else if (const auto result = match(line, "{}[  {} ] {} ms)")) {
      const std::string_view outcome = base::trim((*result)[1]);
      if (outcome != "OK" && outcome != "FAILED") continue;
      // A parameter follows the name after a comma, and may be printed with an address.
      const std::string_view text = (*result)[2];
      runs.record(std::string(text.substr(0, text.find_first_of(", "))), outcome == "OK");
      ++runs.report().ran;
      runs.report().failed = runs.report().failing.size();
    }
  }
  return runs.take();
}

}  // namespace bulkhead::runner::readers
