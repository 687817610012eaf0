#include "runner/scan/readers/readers.h"

namespace bulkhead::runner::readers {
namespace {

constexpr std::string_view kMochaJoint = " > ";

// The number of "  3 passing (4ms)" or "  1 failing".
std::optional<std::uint64_t> mocha_total(std::string_view line, std::string_view pattern) {
  const auto fields = match(line, pattern);
  return fields ? base::parse_number<std::uint32_t>((*fields)[0]) : std::nullopt;
}

// A failure's title has a line for each level and ends with a colon. Leaves `at` on its last line.
std::string mocha_title(Lines lines, std::size_t& at, std::string_view first) {
  std::string title(first);
  while (!title.ends_with(':') && at + 1 < lines.size() && indent_of(lines[at + 1]) > 5) {
    title.append(kMochaJoint).append(base::trim(lines[++at]));
  }
  if (title.ends_with(':')) title.pop_back();
  return title;
}

// Mocha counts these among its failures, though they are no further test.
bool is_mocha_stand_in(const std::string& title, const TestReport& report) {
  return title.find("\" hook") != std::string::npos ||
         title.find("Uncaught error outside test suite") != std::string::npos ||
         report.passing.contains(title) || report.failing.contains(title);
}

// Reads the list of failures below the totals. Leaves `at` on the last one.
void read_mocha_failures(Lines lines, std::size_t& at, TestReport& report) {
  std::uint64_t listed = 0;
  for (std::size_t next = at + 1; next < lines.size() && listed < report.failed; ++next) {
    const auto entry = match(lines[next], "  {}) {}");
    if (!entry || (*entry)[0] != std::to_string(listed + 1)) continue;
    ++listed;
    std::string title = mocha_title(lines, next, (*entry)[1]);
    if (is_mocha_stand_in(title, report)) {
      report.count = TestCount::at_least;
    } else {
      ++report.ran;
    }
    report.failing.insert(std::move(title));
    at = next;
  }
  // The list was cut short. Looking through the same lines again for each later total would be quadratic.
  if (listed < report.failed) {
    report.count = TestCount::at_least;
    at = lines.size() - 1;
  }
}

}  // namespace

TestRuns read_mocha(Lines lines) {
  RunCollector runs;
  Outline outline(kMochaJoint);
  base::Strings ticked;  // other runners print ticks too; the last ones are mocha's
  for (std::size_t at = 0; at < lines.size(); ++at) {
    const std::string_view text = base::trim(lines[at]);
    const std::size_t indent = indent_of(lines[at]);
    if (const auto passing = mocha_total(lines[at], "  {} passing ({})")) {
      runs.cover(at);
      runs.report().ran = *passing;
      for (auto i = minus(ticked.size(), *passing); i < ticked.size(); ++i) runs.record(ticked[i], true);
      ticked.clear();
      if (at + 1 < lines.size() && mocha_total(lines[at + 1], "  {} pending")) ++at;
      if (at + 1 < lines.size())
        runs.report().failed = mocha_total(lines[at + 1], "  {} failing").value_or(0);
      read_mocha_failures(lines, at, runs.report());
      runs.finish(at);
    } else if (indent < 2 || text.empty()) {
      continue;
    } else if (text.starts_with("✔ ") || text.starts_with("✓ ")) {
      ticked.push_back(outline.path_to(indent, without_duration(text.substr(text.find(' ') + 1))));
    } else {
      outline.enter(indent, text);
    }
  }
  return runs.take();
}

}  // namespace bulkhead::runner::readers
