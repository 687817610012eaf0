#include "runner/scan/readers/line_text.h"

#include <algorithm>

namespace bulkhead::runner::readers {
namespace {

constexpr std::string_view kDigits = "0123456789";

// Narrower than the sums that it goes into, so that they can't overflow.
std::uint64_t to_figure(std::string_view digits) {
  return base::parse_number<std::uint32_t>(digits).value_or(0);
}

}  // namespace

std::optional<Fields> match_fields(std::string_view line, std::string_view pattern) {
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

std::optional<Fields> match_counted(std::string_view line, std::string_view pattern) {
  if (pattern.front() == '{' && (line.empty() || line.front() < '0' || line.front() > '9'))
    return std::nullopt;
  const auto fields = match(line, pattern);
  return fields && is_number((*fields)[0]) ? fields : std::nullopt;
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

std::string_view after_last(std::string_view text, std::string_view mark) {
  const auto start = text.rfind(mark);
  return start == std::string_view::npos ? text : text.substr(start + mark.size());
}

std::string_view clipped(std::string_view text, std::size_t limit) {
  if (text.size() <= limit) return text;
  // Up to three bytes of the form 10xxxxxx continue a UTF-8 character.
  for (int step = 0; step < 3 && limit > 0 && (text[limit] & 0xc0) == 0x80; ++step) --limit;
  return text.substr(0, limit);
}

bool is_duration(std::string_view text) {
  const auto unit = text.find_first_not_of("0123456789.");
  if (unit == 0 || unit == std::string_view::npos) return false;
  return base::trim(text.substr(unit)) == "ms" || base::trim(text.substr(unit)) == "s";
}

std::string_view without_duration(std::string_view name) {
  while (name.ends_with("s)")) {
    const auto start = name.rfind(" (");
    if (start == std::string_view::npos || !is_duration(name.substr(start + 2, name.size() - start - 3)))
      break;
    name = name.substr(0, start);
  }
  return name;
}

std::string qualified(std::string_view scope, std::string_view separator, std::string_view name) {
  std::string whole(scope.substr(0, kNameLimit + 1));
  if (!whole.empty()) whole += separator;
  whole += name.substr(0, kNameLimit + 1);
  whole.resize(clipped(whole).size());
  return whole;
}

void Outline::enter(std::size_t indent, std::string_view heading) {
  leave(indent);
  if (path_.size() > kNameLimit) return;
  levels_.push_back({indent, path_.size()});
  if (!path_.empty()) path_ += separator_;
  path_ += heading.substr(0, kNameLimit + 1);
}

std::string Outline::path_to(std::size_t indent, std::string_view name) {
  leave(indent);
  return qualified(path_, separator_, name);
}

void Outline::leave(std::size_t indent) {
  for (; !levels_.empty() && levels_.back().indent >= indent; levels_.pop_back()) {
    path_.resize(levels_.back().start);
  }
}

}  // namespace bulkhead::runner::readers
