#include "runner/scan/readers/readers.h"

namespace bulkhead::runner::readers {
namespace {

// "calc" for "unittests src/lib.rs (target/debug/deps/calc-c6626fb655a8d231)".
std::string_view cargo_binary(std::string_view text) {
  text.remove_prefix(text.rfind('/') + 1);
  return text.substr(0, text.rfind('-'));
}

// A documentation test is named with its line, which moves with every edit above it.
std::string cargo_identity(std::string_view binary, std::string_view name) {
  return qualified(binary, "::", before(before(name, " (line "), " - should panic"));
}

}  // namespace

TestRuns read_cargo(Lines lines) {
  RunCollector runs;
  std::string_view binary;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    const std::string_view line = lines[at];
    if (const auto target = match(line, "     Running {}")) {
      binary = cargo_binary((*target)[0]);
    } else if (const auto crate = match(line, "   Doc-tests {}")) {
      binary = (*crate)[0];
    } else if (const auto start = match(line, "running {} test{}"); start && is_number((*start)[0])) {
      // Anyone's script may say this much, but cargo has a blank line before it and has named the binary.
      if (!binary.empty()) runs.announce(at);
      if (at > 0 && lines[at - 1].empty()) runs.cover(at);
    } else if (match(line, "test result: {}. {} passed; {} failed;{}")) {
      TestReport& report = runs.report();
      report.failed = figure_before(line, "failed");
      report.ran = figure_before(line, "passed") + report.failed;
      // Cargo does not start the remaining binaries.
      if (report.failed > 0) report.count = TestCount::at_least;
      runs.finish(at);
    } else if (const auto result = match(line, "test {} ... {}"); result && (*result)[1] == "ok") {
      runs.record(cargo_identity(binary, (*result)[0]), true);
    } else if (line == "failures:") {
      while (at + 1 < lines.size() && lines[at + 1].starts_with("    ")) {
        runs.record(cargo_identity(binary, base::trim(lines[++at])), false);
      }
    }
  }
  return runs.take();
}

}  // namespace bulkhead::runner::readers
