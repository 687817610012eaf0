#include "runner/review/markdown.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/visible.h"
#include "policy/units.h"
#include "runner/review/comparison.h"
#include "runner/review/narration.h"
#include "runner/review/opening.h"

namespace bulkhead::runner::review {
namespace {

// Forges refuse a comment of more than 65,536 characters.
constexpr std::size_t kLongestSpan = 600;
constexpr std::size_t kLongestList = 30;
constexpr std::size_t kLongestBlock = 4000;

std::string code_span(std::string_view text) {
  const std::string line = one_line(text, kLongestSpan);
  std::string fence = "`";
  while (line.find(fence) != std::string::npos) fence += '`';
  const char* pad = fence.size() > 1 || line.empty() ? " " : "";
  return fence + pad + line + pad + fence;
}

std::string code_block(std::string_view heading, std::string_view text) {
  if (text.empty()) return "";
  const std::string whole = base::visible(base::trim(text));
  const std::string_view shown = base::whole_characters(whole, kLongestBlock);
  std::string fence = "```";
  while (shown.find(fence) != std::string_view::npos) fence += '`';
  return fmt::format("\n### {0}\n\n{1}text\n{2}\n{1}\n{3}", heading, fence, shown,
                     shown.size() < whole.size() ? "\nThe rest is in `report --html`.\n" : "");
}

// A list, not a table: a table's cell ends at a bar even within a code span. `total` is for a list that was
// cut already.
std::string bullets(std::string_view heading, const base::Strings& items, std::uint64_t total = 0) {
  if (items.empty()) return "";
  std::string text = fmt::format("\n### {}\n\n", heading);
  const std::size_t shown = std::min(items.size(), kLongestList);
  for (std::size_t at = 0; at < shown; ++at) text += "- " + items[at] + "\n";
  total = std::max<std::uint64_t>(total, items.size());
  if (total > shown) text += fmt::format("- and {} more\n", total - shown);
  return text;
}

// Its cells are figures, ids and bulkhead's own words, none of which has a bar.
std::string attempts_table(const Record& record) {
  Comparison rows = attempts_beside(record);
  if (rows.empty()) return "";
  rows.insert(rows.begin() + 1, base::Strings(rows.front().size(), "---"));
  std::string text = "\n### Attempts\n\n";
  for (const base::Strings& row : rows) text += "| " + base::join(row, " | ") + " |\n";
  return text;
}

base::Strings fact_bullets(const std::vector<Fact>& facts) {
  base::Strings items;
  for (const auto& [label, value] : facts) items.push_back(fmt::format("{}: {}", label, code_span(value)));
  return items;
}

base::Strings host_bullets(const Record& record) {
  base::Strings hosts;
  if (!doubt_about(record, "proxy.jsonl").empty()) hosts.push_back(code_span(egress_caveat(record)));
  for (const Field host : hosts_of(record.facts())) {
    hosts.push_back(fmt::format("{} {}: {}, {} sent, {} received", code_span(endpoint_of(host)),
                                refusals_at(host) > 0 ? "**refused**" : decision_at(host),
                                counted(host["requests"].count(), "request"),
                                policy::format_size(host["bytes_up"].count()),
                                policy::format_size(host["bytes_down"].count())));
  }
  return hosts;
}

}  // namespace

std::string markdown_report(const Record& record, const std::vector<Finding>& findings) {
  const Headline top = headline(record);
  const Activity activity = read_activity(record);
  base::Strings concerns;
  for (const auto& [concern, detail] : findings)
    concerns.push_back(
        fmt::format("**{}** ({}): {}", concern->title, name(concern->severity), code_span(detail)));
  if (concerns.empty()) concerns.emplace_back("None.");
  base::Strings iterations;
  for (const std::string& line : outline_of(record, activity)) iterations.push_back(code_span(line));
  const Field changes = record.facts()["changes"];
  base::Strings files;
  for (const auto& path : changes["paths"].texts()) files.push_back(code_span(path));

  return fmt::format("## bulkhead: {}\n\nRun {}. **{}.**\n", top.text, code_span(record.id()),
                     top.signature) +
         code_block("Goal", goal_of(record)) + bullets("Verdict", fact_bullets(evidence_of(record))) +
         bullets("Findings", concerns) + attempts_table(record) +
         code_block("The agent's own account, unchecked", activity.account) +
         bullets("Iterations", iterations) + bullets("The run", fact_bullets(overview(record))) +
         bullets("Egress", host_bullets(record)) + bullets("Changed files", files, changes["files"].count()) +
         "\nThis text is not signed. `bulkhead verify` checks the receipt itself.\n";
}

}  // namespace bulkhead::runner::review
