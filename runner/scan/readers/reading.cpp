#include "runner/scan/readers/reading.h"

#include <algorithm>
#include <utility>

namespace bulkhead::runner::readers {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::size_t kScopeLimit = 300;

// Narrower than the sums that it goes into, so that they can't overflow.
std::uint64_t to_figure(std::string_view digits) {
  return base::parse_number<std::uint32_t>(digits).value_or(0);
}

bool is_duration(std::string_view text) {
  const auto unit = text.find_first_not_of("0123456789.");
  if (unit == 0 || unit == std::string_view::npos) return false;
  return base::trim(text.substr(unit)) == "ms" || base::trim(text.substr(unit)) == "s";
}

}  // namespace

void RunCollector::record(std::string identity, bool passed) {
  (passed ? report().passing : report().failing).insert(std::move(identity));
}

void RunCollector::cover(std::size_t line) {
  if (!std::exchange(covered_, true)) current_.first_line = line;
  current_.last_line = line;
}

void RunCollector::announce(std::size_t line) {
  cover(line);
  announced_ = true;
}

void RunCollector::finish(std::size_t line) {
  cover(line);
  runs_.push_back(std::exchange(current_, {}));
  covered_ = announced_ = false;
}

void RunCollector::break_off() {
  if (announced_) {
    report().count = std::max(report().count, TestCount::at_least);
    finish(current_.last_line);
  }
  current_ = {};
  covered_ = false;
}

TestRuns RunCollector::take() {
  break_off();
  return std::move(runs_);
}

void Outline::enter(std::size_t indent, std::string_view heading) {
  std::string path = path_to(indent, heading);
  paths_.emplace_back(indent, std::move(path));
}

std::string Outline::path_to(std::size_t indent, std::string_view name) {
  while (!paths_.empty() && paths_.back().first >= indent) paths_.pop_back();
  return paths_.empty() ? std::string(name) : qualified(paths_.back().second, separator_, name);
}

std::optional<Fields> match(std::string_view line, std::string_view pattern) {
  constexpr std::string_view kHole = "{}";
  std::string_view literal = before(pattern, kHole);
  if (!line.starts_with(literal)) return std::nullopt;
  Fields fields;
  for (auto& field : fields) {
    line.remove_prefix(literal.size());
    if (pattern.size() == literal.size()) break;
    pattern.remove_prefix(literal.size() + kHole.size());
    literal = before(pattern, kHole);
    const bool last = literal.size() == pattern.size();
    if (last && !line.ends_with(literal)) return std::nullopt;
    const auto end = last ? line.size() - literal.size() : line.find(literal);
    if (end == std::string_view::npos) return std::nullopt;
    field = line.substr(0, end);
    line.remove_prefix(end);
  }
  return fields;
}

bool is_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of(kDigits) == std::string_view::npos;
}

std::uint64_t figure_before(std::string_view text, std::string_view word) {
  const auto end = text.find(" " + std::string(word));
  if (end == std::string_view::npos) return 0;
  text = text.substr(0, end);
  return to_figure(text.substr(text.find_last_not_of(kDigits) + 1));
}

std::uint64_t figure_after(std::string_view text, std::string_view label) {
  const auto start = text.find(label);
  if (start == std::string_view::npos) return 0;
  text.remove_prefix(start + label.size());
  return to_figure(text.substr(0, text.find_first_not_of(kDigits)));
}

std::uint64_t minus(std::uint64_t total, std::uint64_t part) {
  return total - std::min(total, part);
}

std::size_t indent_of(std::string_view line) {
  return std::min(line.find_first_not_of(' '), line.size());
}

std::string_view before(std::string_view text, std::string_view mark) {
  return text.substr(0, text.find(mark));
}

std::string_view without_duration(std::string_view name) {
  const bool bracketed = name.ends_with(')');
  const auto start = name.rfind(bracketed ? " (" : " ");
  if (start == std::string_view::npos) return name;
  const auto time = bracketed ? name.substr(start + 2, name.size() - start - 3) : name.substr(start + 1);
  return is_duration(time) ? name.substr(0, start) : name;
}

std::string qualified(std::string_view scope, std::string_view separator, std::string_view name) {
  if (scope.empty()) return std::string(name);
  return std::string(scope.substr(0, kScopeLimit)).append(separator).append(name);
}

}  // namespace bulkhead::runner::readers
