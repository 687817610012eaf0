#include "runner/scan/readers/tap.h"

#include "runner/scan/readers/readers.h"

namespace bulkhead::runner::readers {

std::optional<TestPoint> parse_tap_point(std::string_view text) {
  TestPoint point{.passed = !text.starts_with("not ")};
  if (!point.passed) text.remove_prefix(4);
  // The tab tells the "ok" of `go test` apart.
  if ((text != "ok" && !text.starts_with("ok ")) || text.starts_with("ok  \t")) return std::nullopt;
  text = base::trim(text.substr(2));
  if (const auto number = before(text, " "); is_number(number)) text.remove_prefix(number.size());
  const std::string_view name = text.starts_with('#') ? "" : before(text, " #");
  const std::string directive = base::to_lower(text.substr(name.size()));
  point.counts =
      directive.find("# skip") == std::string::npos && directive.find("# todo") == std::string::npos;
  point.name = base::trim(name);
  if (point.name.starts_with("- ")) point.name.remove_prefix(2);
  return point;
}

TestRuns read_tap(Lines lines) {
  RunCollector runs;
  std::uint64_t planned = 0;
  std::uint64_t seen = 0;
  bool in_yaml = false;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    const std::string_view line = lines[at];
    const std::string_view text = base::trim(line);
    const bool top_level = indent_of(line) == 0;
    in_yaml = (top_level ? text.empty() && in_yaml : in_yaml || text == "---") && text != "...";
    if (in_yaml) continue;
    if (line.starts_with("TAP version ")) {
      runs.break_off();
      runs.announce(at);
      planned = seen = 0;
    } else if (line.starts_with("1..") && is_number(before(line.substr(3), " "))) {
      runs.announce(at);
      planned = figure_after(line, "1..");
    } else if (const auto point = parse_tap_point(text)) {
      runs.cover(at);
      if (top_level) ++seen;
      if (point->counts) {
        ++runs.report().ran;
        if (!point->passed) ++runs.report().failed;
        runs.record(point->name.empty() ? "test " + std::to_string(seen) : std::string(point->name),
                    point->passed);
      }
    }
    if (planned > 0 && seen == planned) {
      runs.finish(at);
      planned = seen = 0;
    }
  }
  return runs.take();
}

}  // namespace bulkhead::runner::readers
