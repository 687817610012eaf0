#include "runner/review/comparison.h"

#include "policy/units.h"
#include "runner/review/overview.h"

namespace bulkhead::runner::review {
namespace {

std::string figure_or_dash(std::optional<std::uint64_t> figure) {
  return figure ? std::to_string(*figure) : "-";
}

std::string outcome_of(const Contender& attempt) {
  if (attempt.standing() != Contender::Class::review) return std::string(attempt.status.word());
  return counted(attempt.status.review.size(), "item") + " to review";
}

}  // namespace

Comparison compare(const std::vector<Contender>& ranked) {
  Comparison rows{
      {"Rank", "Run", "Agent", "Outcome", "Failing", "Evidence", "Lines", "Iter", "Time", "Spend"}};
  for (const Contender& attempt : ranked) {
    const RunStatus& run = attempt.status;
    rows.push_back({std::to_string(rows.size()), one_line(run.run_id), one_line(attempt.agent),
                    outcome_of(attempt), figure_or_dash(attempt.failures),
                    counted(attempt.evidence(), "fact"), figure_or_dash(attempt.changed_lines),
                    std::to_string(run.iteration), shown_duration(run.duration_ms),
                    policy::format_usd(run.whole_cost().usd)});
  }
  return rows;
}

Comparison attempts_beside(const Record& record) {
  const Field part = record.facts()["part"];
  if (record.folder.run_id.empty() || !part.present()) return {};
  const auto race = race_of(status_of({record.folder.path}));
  return race ? compare(race->ranked()) : Comparison();
}

std::string comparison_text(const Comparison& comparison) {
  std::vector<std::size_t> widths;
  for (const base::Strings& row : comparison) {
    widths.resize(row.size());
    for (std::size_t at = 0; at < row.size(); ++at) widths[at] = std::max(widths[at], row[at].size());
  }
  std::string text;
  for (const base::Strings& row : comparison) {
    for (std::size_t at = 0; at < row.size(); ++at)
      text += fmt::format("  {:<{}}", row[at], at + 1 == row.size() ? 1 : widths[at]);
    text += '\n';
  }
  return text;
}

Html comparison_section(const Comparison& comparison) {
  if (comparison.empty()) return {};
  Html headings;
  for (const std::string& heading : comparison.front()) headings += Html("<th>{}", heading);
  Html rows;
  for (auto row = comparison.begin() + 1; row != comparison.end(); ++row) {
    Html cells;
    for (const std::string& cell : *row) cells += Html("<td>{}</td>", cell);
    rows += Html("<tr>{}</tr>", cells);
  }
  return Html(
      R"(<section id="attempts"><h2>Attempts <small>each has a receipt of its own</small></h2><div class="scroll"><table><thead><tr>{}</thead><tbody>{}</tbody></table></div></section>)",
      headings, rows);
}

}  // namespace bulkhead::runner::review
