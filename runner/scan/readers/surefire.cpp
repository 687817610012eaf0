#include "runner/scan/readers/readers.h"

namespace bulkhead::runner::readers {

TestRuns read_surefire(Lines lines) {
  RunCollector runs;
  bool has_banner = false;
  std::string_view test_class;
  std::uint64_t class_failures = 0;  // of a class's own set-up or teardown, which are counted as tests
  for (std::size_t at = 0; at < lines.size(); ++at) {
    const auto logged = match(lines[at], "[{}] {}");
    const std::string_view text = base::trim(logged ? (*logged)[1] : lines[at]);
    if (text == "T E S T S") {
      has_banner = true;
      runs.announce(at);
    } else if (match(text, "Tests run: {}Time elapsed{}")) {
      test_class = text.substr(text.rfind(' ') + 1);
    } else if (match(text, "Tests run: {}, Failures: {}, Errors: {}, Skipped: {}")) {
      TestReport& report = runs.report();
      report.failed = figure_after(text, "Failures: ") + figure_after(text, "Errors: ");
      report.ran = minus(figure_after(text, "run: "), figure_after(text, "Skipped: ") + class_failures);
      // Maven does not build the remaining modules.
      if (report.failed > 0) report.count = TestCount::at_least;
      // With -q it prints errors alone, so a green run will show nothing to compare.
      if (!has_banner && report.failed > 0) {
        report.count = TestCount::unknown;
        report.ran = 0;
      }
      class_failures = 0;
      runs.finish(at);
    } else if (const auto failure = match(text, "{} Time elapsed: {} <<< {}!")) {
      const std::string_view name = base::trim(before((*failure)[0], " --"));
      if (name == test_class) ++class_failures;
      const bool names_its_class = name.find(test_class.substr(0, 100)) != std::string_view::npos;
      runs.record(qualified(names_its_class ? "" : test_class, ".", name), false);
    }
  }
  return runs.take();
}

}  // namespace bulkhead::runner::readers
