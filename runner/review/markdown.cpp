#include "runner/review/markdown.h"

#include <algorithm>

#include <fmt/format.h>

#include "policy/units.h"
#include "runner/review/overview.h"

namespace bulkhead::runner::review {
namespace {

// Forges refuse a comment of more than 65,536 characters.
constexpr std::size_t kLongestSpan = 600;
constexpr std::size_t kLongestList = 30;

std::string code_span(std::string_view text) {
  const std::string line = one_line(text, kLongestSpan);
  std::string fence = "`";
  while (line.find(fence) != std::string::npos) fence += '`';
  const char* pad = fence.size() > 1 || line.empty() ? " " : "";
  return fence + pad + line + pad + fence;
}

// A list, not a table: a table's cell ends at a bar even within a code span.
std::string bullets(std::string_view heading, const base::Strings& items) {
  if (items.empty()) return "";
  std::string text = fmt::format("\n### {}\n\n", heading);
  for (std::size_t at = 0; at < std::min(items.size(), kLongestList); ++at) text += "- " + items[at] + "\n";
  if (items.size() > kLongestList) text += fmt::format("- and {} more\n", items.size() - kLongestList);
  return text;
}

}  // namespace

std::string markdown_report(const Record& record, const std::vector<Finding>& findings) {
  const Headline top = headline(record);
  base::Strings concerns;
  for (const auto& [concern, detail] : findings)
    concerns.push_back(
        fmt::format("**{}** ({}): {}", concern->title, name(concern->severity), code_span(detail)));
  if (concerns.empty()) concerns.emplace_back("None.");
  base::Strings facts;
  for (const auto& [label, value] : overview(record))
    facts.push_back(fmt::format("{}: {}", label, code_span(value)));
  base::Strings hosts;
  for (const Field host : hosts_of(record.facts())) {
    hosts.push_back(fmt::format(
        "{} {}: {}, {} sent, {} received", code_span(endpoint_of(host)),
        was_refused(host) ? "**refused**" : "allowed", counted(host["requests"].count(), "request"),
        policy::format_size(host["bytes_up"].count()), policy::format_size(host["bytes_down"].count())));
  }
  base::Strings files;
  for (const auto& path : record.facts()["changes"]["paths"].texts()) files.push_back(code_span(path));

  return fmt::format("## bulkhead: {}\n\nRun {}. **{}.**\n", top.text, code_span(record.id()),
                     top.signature) +
         bullets("Findings", concerns) + bullets("The run", facts) + bullets("Egress", hosts) +
         bullets("Changed files", files) +
         "\nThis text is not signed. `bulkhead verify` checks the receipt itself.\n";
}

}  // namespace bulkhead::runner::review
