#include <algorithm>

#include "runner/scan/readers/readers.h"
#include "runner/scan/readers/tap.h"

namespace bulkhead::runner::readers {
namespace {

// "✔ name (1.2ms) # SKIP", as the spec reporter prints a result.
std::optional<TestPoint> parse_spec_point(std::string_view text) {
  const std::string_view mark = before(text, " ");
  if ((mark != "✔" && mark != "✖" && mark != "﹣") || mark == text) return std::nullopt;
  const std::string_view timed = before(text.substr(mark.size() + 1), " # ");
  return TestPoint{.name = without_duration(timed),
                   .passed = mark == "✔",
                   .counts = mark != "﹣" && text.ends_with(timed)};
}

// Node reports a file as one test when it declared none: it failed to load, exited early or is a plain
// script.
bool is_node_file(std::string_view name) {
  constexpr std::array kEndings{".js", ".cjs", ".mjs", ".ts", ".cts", ".mts"};
  return (name.starts_with('/') || name.find(' ') == std::string_view::npos) &&
         std::ranges::any_of(kEndings, [&](const char* ending) { return name.ends_with(ending); });
}

// Node's own runner, with either reporter. Only the closing totals are peculiar to it.
class NodeReader {
 public:
  void read(std::string_view line, std::size_t at) {
    const std::string_view text = base::trim(line);
    const std::size_t indent = indent_of(line);
    if (line == "TAP version 13") {
      runs_.break_off();
      tap_header_ = at;
    } else if (const auto heading = match(text, text.starts_with('#') ? "# Subtest: {}" : "▶ {}")) {
      outline_.enter(indent, (*heading)[0]);
      in_recap_ = false;
    } else if (line.starts_with("# ") || line.starts_with("ℹ ")) {
      if (line.starts_with("# duration_ms ")) runs_.cover(std::exchange(tap_header_, at));
      read_total(line.substr(line.find(' ') + 1), at);
    } else if (line == "✖ failing tests:") {
      in_recap_ = true;
    } else if (const auto tap_point = parse_tap_point(text)) {
      read_result(*tap_point, indent);
    } else if (const auto point = parse_spec_point(text)) {
      read_result(*point, indent);
    }
  }

  TestRuns take() { return runs_.take(); }

 private:
  void read_result(const TestPoint& point, std::size_t indent) {
    // A group's own result comes straight after those of its members.
    const bool group = std::exchange(last_indent_, indent) > indent;
    in_recap_ = in_recap_ && !point.passed;
    if (group || in_recap_ || !point.counts) return;
    if (indent == 0 && is_node_file(point.name)) ++files_;
    runs_.record(outline_.path_to(indent, point.name), point.passed);
  }

  void read_total(std::string_view text, std::size_t at) {
    TestReport& report = runs_.report();
    const auto label = before(text, " ");
    if (label == "tests") report.ran = report.failed = 0;
    if (label == "pass" || label == "fail" || label == "cancelled") report.ran += figure_after(text, " ");
    if (label == "fail" || label == "cancelled") report.failed += figure_after(text, " ");
    if (label != "duration_ms") return;
    report.ran = minus(report.ran, files_);
    if (files_ > 0) report.count = report.ran == 0 ? TestCount::unknown : TestCount::at_least;
    files_ = 0;
    runs_.finish(at);
  }

  RunCollector runs_;
  Outline outline_{" > "};
  std::size_t tap_header_ = 0;
  std::size_t last_indent_ = 0;
  std::uint64_t files_ = 0;
  bool in_recap_ = false;  // where the spec reporter repeats the failures, after the totals
};

}  // namespace

TestRuns read_node(Lines lines) {
  NodeReader reader;
  for (std::size_t at = 0; at < lines.size(); ++at) reader.read(lines[at], at);
  return reader.take();
}

}  // namespace bulkhead::runner::readers
