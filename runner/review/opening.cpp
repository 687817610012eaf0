#include "runner/review/opening.h"

#include <algorithm>

#include "runner/record/codec.h"
#include "runner/review/narration.h"

namespace bulkhead::runner::review {
namespace {

std::string stated_verdict(Field stated) {
  records::Verdict verdict;
  codec::read(stated, verdict);
  return in_words(verdict);
}

}  // namespace

std::string goal_of(const Record& record) {
  const Field policy = record.facts()["policy"];
  const Field loop = policy["loop"];
  if (const std::string prompt = loop["prompt"].text(); !prompt.empty())
    return std::string(base::trim(prompt));
  if (const std::string plan = loop["plan"].text(); !plan.empty()) return "Finish the tasks of " + plan;
  if (const std::string check = policy["check"]["command"].text(); !check.empty())
    return "Make this check pass: " + check;
  const std::string file = policy["file"]["name"].text();
  return file.empty() ? "The record states no goal." : "Run the loop of " + file;
}

std::vector<Fact> evidence_of(const Record& record) {
  const Field facts = record.facts();
  std::vector<Fact> all;
  const std::string message = facts["message"].text();
  // The items for review follow the first line, and are among the findings.
  const std::size_t end = facts["review"].items().empty() ? message.size() : message.find(":\n- ");
  if (!message.empty() && !succeeded(facts)) all.push_back({"Why", message.substr(0, end)});
  const auto oracles = facts["oracles"].items();
  const Field baseline = facts["verdicts"]["baseline"];
  for (const Field oracle : oracles) {
    all.push_back({"Check", oracle["oracle"].text()});
    if (!record.verified()) continue;
    if (baseline.present() && baseline["oracle"].text() == oracle["oracle"].text())
      all.push_back({"Before", stated_verdict(baseline)});
    const Field after = oracle["at_result"];
    all.push_back({"After", after.present() ? stated_verdict(after) : "no verdict at the result"});
  }
  if (!record.verified()) return all;
  if (const Field hidden = facts["verdicts"]["holdout"]; hidden.present())
    all.push_back({"Held out", stated_verdict(hidden)});
  if (const base::Strings evidence = facts["evidence"].texts(); succeeded(facts) && !evidence.empty())
    all.push_back({"Evidence", base::join(evidence, "; ")});
  return all;
}

std::uint64_t refusals_at(Field host) {
  const std::uint64_t requests = was_refused(host) ? host["requests"].count() : 0;
  return requests - std::min(requests, host["settings_queries"].count());
}

std::string_view decision_at(Field host) {
  if (!was_refused(host)) return "allowed";
  return refusals_at(host) > 0 ? "refused" : "declined";
}

std::string egress_caveat(const Record& record) {
  if (const std::string doubt = doubt_about(record, "proxy.jsonl"); !doubt.empty())
    return "What the zones reached is not known in full: " + doubt + ".";
  if (record.facts()["stages"].present())
    return "What its parallel stages reached is in their own runs' reports.";
  if (!hosts_of(record.facts()).empty()) return "";
  return record.verified() ? "No zone tried to reach anything." : "No request is recorded so far.";
}

}  // namespace bulkhead::runner::review
