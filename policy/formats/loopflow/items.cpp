#include "policy/formats/loopflow/items.h"

#include <string>

#include "base/text_file.h"
#include "policy/formats/loopflow/phrase.h"

namespace bulkhead::policy::loopflow {
namespace {

using Lines = std::vector<std::string_view>;

std::optional<base::Strings> markdown_sections(const Lines& lines) {
  base::Strings sections;
  std::string_view fence;
  for (const std::string_view line : lines) {
    const std::string_view start = base::trim(line).substr(0, 3);
    if (start == "```" || start == "~~~") fence = fence.empty() ? start : fence == start ? "" : fence;
    if (fence.empty() && line.starts_with("## ")) sections.emplace_back();
    if (!sections.empty()) sections.back().append(line).append("\n");
  }
  return sections.empty() ? std::nullopt : std::optional(sections);
}

std::optional<base::Strings> yaml_entries(const Lines& lines) {
  base::Strings entries;
  std::size_t column = 0;
  bool may_start = true;
  for (const std::string_view line : lines) {
    const std::string_view text = base::trim(line);
    const std::size_t indent = line.find_first_not_of(" \t");
    const bool remark = text.empty() || text.starts_with('#') || line == "---";
    const bool dash = match("-[ {entry}]", text).has_value();
    if (dash && (entries.empty() ? may_start : indent == column)) {
      column = indent;
      entries.emplace_back(text).append("\n");
    } else if (!entries.empty() && indent > column) {
      entries.back().append(line).append("\n");
    } else if (!remark) {
      if (!entries.empty()) break;
      may_start = indent == 0 && match("{key}:[ #[{comment}]]", text).has_value();
    }
  }
  // Nothing but comments leaves it true, and so does a last key with no entries yet.
  return entries.empty() && !may_start ? std::nullopt : std::optional(entries);
}

}  // namespace

std::optional<base::Strings> items_of(std::string_view name, std::string_view text) {
  text = base::without_bom(text);
  if (base::trim(text).empty()) return base::Strings();
  const Lines lines = base::file_lines(text);
  auto items = base::to_lower(name).ends_with(".md") ? markdown_sections(lines) : yaml_entries(lines);
  if (!items) return std::nullopt;
  for (std::string& item : *items) item = std::string(base::trim(item));
  return items;
}

}  // namespace bulkhead::policy::loopflow
