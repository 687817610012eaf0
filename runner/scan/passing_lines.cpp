#include "runner/scan/passing_lines.h"

#include <map>
#include <optional>
#include <vector>

#include "runner/scan/readers/prefixes.h"
#include "runner/scan/readers/stream.h"

namespace bulkhead::runner {
namespace {

using readers::LineRole;

struct OutputLine {
  std::string_view bytes;  // with the line end
  std::optional<LineRole> role = std::nullopt;
  bool blank = false;
  bool dropped = false;
};

// The readers say which lines are passes. A line that only looks like one, in a failure's message, is not.
std::vector<OutputLine> lines_with_roles(std::string_view output) {
  readers::Findings findings(true);
  readers::Stream stream(findings, false);
  stream.feed(output);
  stream.close();
  std::vector<OutputLine> lines;
  while (!output.empty()) {
    lines.push_back({output.substr(0, std::min(output.find('\n'), output.size() - 1) + 1)});
    output.remove_prefix(lines.back().bytes.size());
  }
  for (const auto& [number, role] : findings.marked_lines()) {
    if (number < lines.size() && (!lines[number].role || role < *lines[number].role))
      lines[number].role = role;
  }
  return lines;
}

// Goes upwards, so that what is below a heading has been decided when the heading is reached.
void choose_dropped_lines(std::vector<OutputLine>& lines) {
  struct Branch {
    std::size_t indent;
    bool all_dropped;
  };
  std::map<std::string, std::vector<Branch>, std::less<>> branches_by_label;
  for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
    const std::string shown = base::printable(line->bytes);
    const std::string_view whole = readers::before(shown, "\n");
    const auto [label, text] = readers::split_prefix(whole).value_or(readers::PrefixedLine{"", whole});
    line->blank = base::trim(text).empty();
    if (line->blank) continue;
    auto& branches = branches_by_label[std::string(label)];
    const std::size_t indent = readers::indent_of(text);
    bool any_below = false;
    bool all_dropped = true;
    for (; !branches.empty() && branches.back().indent > indent; branches.pop_back()) {
      any_below = true;
      all_dropped = all_dropped && branches.back().all_dropped;
    }
    line->dropped = line->role && (line->role != LineRole::heading || (any_below && all_dropped));
    branches.push_back({indent, line->dropped && all_dropped});
  }
}

}  // namespace

std::string without_passing_lines(std::string_view output) {
  constexpr std::size_t kShortestRun = 3;  // fewer lines are no longer than the count would be
  std::vector<OutputLine> lines = lines_with_roles(output);
  choose_dropped_lines(lines);
  std::string kept;
  for (std::size_t start = 0; start < lines.size();) {
    std::size_t end = start + 1;
    std::size_t passes = 0;
    for (std::size_t at = start;
         lines[start].dropped && at < lines.size() && (lines[at].dropped || lines[at].blank); ++at) {
      if (lines[at].dropped) end = at + 1;
      if (lines[at].role == LineRole::pass) ++passes;
    }
    if (passes > 0 && end - start >= kShortestRun) {
      kept += "[" + std::to_string(passes) + (passes == 1 ? " passing test]\n" : " passing tests]\n");
      start = end;
    }
    for (; start < end; ++start) kept += lines[start].bytes;
  }
  return kept;
}

}  // namespace bulkhead::runner
