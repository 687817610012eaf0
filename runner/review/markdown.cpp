#include "runner/review/markdown.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/crypto.h"
#include "base/visible.h"
#include "policy/units.h"
#include "runner/record/store.h"
#include "runner/review/comparison.h"
#include "runner/review/narration.h"
#include "runner/review/opening.h"

namespace bulkhead::runner::review {
namespace {

// Forges refuse a comment of more than 65,536 characters.
constexpr std::size_t kLongestSpan = 600;
constexpr std::size_t kLongestList = 30;
constexpr std::size_t kLongestBlock = 4000;
constexpr std::string_view kAccountHeading = "The agent's own account, unchecked";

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
  if (!doubt_about(record, "proxy.jsonl").empty() || record.facts()["stages"].present())
    hosts.push_back(code_span(egress_caveat(record)));
  for (const Field host : hosts_of(record.facts())) {
    hosts.push_back(fmt::format("{} {}: {}, {} sent, {} received", code_span(endpoint_of(host)),
                                refusals_at(host) > 0 ? "**refused**" : decision_at(host),
                                counted(host["requests"].count(), "request"),
                                policy::format_size(host["bytes_up"].count()),
                                policy::format_size(host["bytes_down"].count())));
  }
  return hosts;
}

std::string opening_of(const Record& record) {
  const Headline top = headline(record);
  // A follow-up's result holds the earlier work too.
  const std::string earlier_goal = record.facts()["follows"]["goal"].text();
  return fmt::format("## bulkhead: {}\n\nRun {}. **{}.**\n", top.text, code_span(record.id()),
                     top.signature) +
         code_block("Goal", goal_of(record)) +
         (earlier_goal.empty() ? "" : code_block("Goal of the run that it follows", earlier_goal)) +
         bullets("Verdict", fact_bullets(evidence_of(record)));
}

base::Strings code_spans(base::Strings items) {
  for (std::string& item : items) item = code_span(item);
  return items;
}

std::string closing_of(const Record& record) {
  const Field changes = record.facts()["changes"];
  const std::string digest =
      record.verified()
          ? ", whose SHA-256 is " +
                code_span(base::sha256_hex(base::read_file(RunDir{record.folder.path}.receipt())))
          : "";
  return bullets("Changed files", code_spans(changes["paths"].texts()), changes["files"].count()) +
         "\nThis text is not signed. `bulkhead verify` checks the receipt itself" + digest + ".\n";
}

}  // namespace

std::string pull_request_description(const Record& record) {
  return opening_of(record) +
         bullets(record.facts()["approved_by"].present() ? "Accepted by a reviewer" : "Needs review",
                 code_spans(review_items(record.facts()))) +
         code_block(kAccountHeading, read_activity(record).account) + closing_of(record);
}

std::string markdown_report(const Record& record, const std::vector<Finding>& findings) {
  const Activity activity = read_activity(record);
  base::Strings concerns;
  for (const auto& [concern, detail] : findings)
    concerns.push_back(
        fmt::format("**{}** ({}): {}", concern->title, name(concern->severity), code_span(detail)));
  if (concerns.empty()) concerns.emplace_back("None.");
  return opening_of(record) + bullets("Findings", concerns) + attempts_table(record) +
         code_block(kAccountHeading, activity.account) +
         bullets("Iterations", code_spans(outline_of(record, activity))) +
         bullets("The run", fact_bullets(overview(record))) + bullets("Egress", host_bullets(record)) +
         closing_of(record);
}

}  // namespace bulkhead::runner::review
