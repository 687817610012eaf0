#include "runner/scan/readers/prefixes.h"

#include <algorithm>

#include "runner/scan/readers/line_text.h"

namespace bulkhead::runner::readers {
namespace {

constexpr std::size_t kPrefixLimit = 120;

bool is_capital(char c) {
  return c >= 'A' && c <= 'Z';
}

bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || is_capital(c) || c == '@' || c == '/' ||
         c == '.' || c == '_' || c == '-' || c == ':' || c == '#';
}

std::size_t end_of_name(std::string_view line, std::size_t start) {
  while (start < std::min(line.size(), kPrefixLimit) && is_name_character(line[start])) ++start;
  return start;
}

// A prefix ends with a space, which some tools leave out when nothing follows.
std::optional<PrefixedLine> prefix_ending_at(std::string_view line, std::size_t end, std::string_view label) {
  if (label.empty() || (end < line.size() && line[end] != ' ')) return std::nullopt;
  return PrefixedLine{label, line.substr(std::min(end + 1, line.size()))};
}

std::optional<PrefixedLine> split_bracketed_prefix(std::string_view line) {
  const auto closing = line.substr(0, kPrefixLimit).find(']');
  if (closing == std::string_view::npos) return std::nullopt;
  const std::string_view label = base::trim(line.substr(1, closing - 1));
  // Maven's "[INFO]", GoogleTest's "[ RUN      ]" and pytest-xdist's "[gw0]" belong to the runner.
  const bool shouted = std::ranges::all_of(label, is_capital) && label.size() > 1;
  if (shouted || match_counted(label, "gw{}") || end_of_name(label, 0) < label.size() ||
      label.starts_with('-')) {
    return std::nullopt;
  }
  return prefix_ending_at(line, closing + (line.substr(closing).starts_with("]:") ? 2 : 1), label);
}

}  // namespace

std::optional<PrefixedLine> split_prefix(std::string_view line) {
  if (line.starts_with('[')) return split_bracketed_prefix(line);
  std::size_t end = end_of_name(line, 0);
  if (end == 0 || line.front() == '-' || line.front() == '#') return std::nullopt;
  if (line[end - 1] != ':') {
    const auto next = line.substr(0, kPrefixLimit).find_first_not_of(' ', end);
    if (next == std::string_view::npos || next == end) return std::nullopt;
    if (line[next] == '|') return prefix_ending_at(line, next + 1, line.substr(0, end));
    if (next > end + 1) return std::nullopt;
    end = end_of_name(line, next);
    if (line[end - 1] != ':') return std::nullopt;
  }
  const std::string_view label = line.substr(0, end - 1);
  // Neither "Error: ..." nor "calc.c:12: ..." names a package.
  if ((is_capital(line.front()) && !contains(label, "/")) || is_number(after_last(label, ":")))
    return std::nullopt;
  return prefix_ending_at(line, end, label);
}

bool is_package_heading(std::string_view line) {
  return line.starts_with("> ") &&
         (line.starts_with("> nx run ") || contains(before(line.substr(2), " "), "@"));
}

}  // namespace bulkhead::runner::readers
