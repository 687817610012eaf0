#include "runner/review/overview.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/visible.h"
#include "policy/halt.h"
#include "policy/units.h"
#include "runner/checks/assessment.h"
#include "runner/record/codec.h"

namespace bulkhead::runner::review {
namespace {

std::string describe_operator(Field facts) {
  const Field who = facts["operator"];
  if (!who.present()) return "";
  std::string text =
      fmt::format("{} (uid {}) on {}", who["user"].text(), who["uid"].count(), who["host"].text());
  if (const Field role = facts["runsAs"]; role.present())
    text += ", as " + (role.json().is_string() ? role.text() : base::to_text(role.json()));
  return text;
}

std::string describe_commits(Field facts) {
  std::string text = short_commit(facts["base_commit"].text()) + " → " + short_commit(facts["commit"].text());
  if (facts["changes"].present())
    text += ", " + counted(facts["changes"]["files"].count(), "file") + " changed";
  return facts["commit"].text().empty() ? "" : text;
}

std::string describe_earlier(Field earlier) {
  if (!earlier.present()) return "";
  return fmt::format("run {} ({}), whose receipt has the SHA-256 {}; the verdict's baseline is {}",
                     earlier["run_id"].text(), earlier["halt_reason"].text(),
                     earlier["receipt_sha256"].text(), short_commit(earlier["baseline"].text()));
}

std::string describe_model(Field use) {
  const std::string asked = use["asked"].text();
  const std::string answered = use["answered"].text();
  std::string text = answered.empty() || answered == asked ? asked : answered + " (asked for " + asked + ")";
  text += ", " + counted(use["calls"].count(), "call");
  for (const auto& setting : use["sampling"].json().items())
    text += ", " + setting.key() + " " + base::to_text(setting.value());
  return text;
}

std::string describe_cost(Field facts) {
  const Field cost = facts["cost"];
  if (!cost.present() || facts["policy"]["model"]["provider"].text().empty()) return "";
  return fmt::format("{} for {} tokens in and {} out", policy::format_usd(cost["usd"].number()),
                     cost["input_tokens"].count(), cost["output_tokens"].count());
}

std::string describe_key(Field facts) {
  const Field credential = facts["credential"];
  if (credential["minted"].flag())
    return credential["revoked"].flag() ? "minted for this run, and revoked"
                                        : "minted for this run, and NOT revoked";
  return credential.present() && !facts["policy"]["model"]["provider"].text().empty()
             ? "not minted; the zone had only a token for this run"
             : "";
}

std::string describe_review(Field entry) {
  const std::string kind = entry["kind"].text();
  if (kind == "escalated") return "escalated by " + entry["channel"].text();
  const bool judge = kind == "judgement";
  std::string text = judge ? "the judge " + entry["model_id"].text() : entry["reviewer"].text();
  if (kind == "acknowledged") {
    text += " acknowledged";
  } else {
    text += entry["approved"].flag() ? " approved" : " rejected";
  }
  const std::string why = entry[judge ? "reasons" : "note"].text();
  return why.empty() ? text : text + ": " + why;
}

void add_reviews(const Record& record, std::vector<Fact>& all) {
  const auto reviews = record.facts()["reviews"].items();
  for (std::size_t at = 0; at < reviews.size(); ++at) {
    // A resumed run passes the gate with the answer just before.
    if (at > 0 && reviews[at]["kind"].text() == "gate" && reviews[at - 1]["kind"].text() == "gate_answered")
      continue;
    all.push_back({"Review", describe_review(reviews[at])});
  }
  for (const auto& attestation : record.attestations) {
    if (!attestation.fault.empty()) continue;
    all.push_back({"Attested by", fmt::format("{} ({}){}", attestation.reviewer,
                                              attestation.signer == record.signer
                                                  ? "the run's own key"
                                                  : "key " + attestation.signer.substr(0, 16),
                                              attestation.note.empty() ? "" : ": " + attestation.note)});
  }
}

}  // namespace

Headline headline(const Record& record) {
  if (record.standing == Standing::in_progress) return {Tone::neutral, "In progress", "Not signed yet"};
  if (record.standing == Standing::never_ended) return {Tone::bad, "Never ended", "Not signed"};
  if (!record.verified()) return {Tone::bad, "Do not rely on this record", "Receipt does NOT verify"};
  const std::string signature = "Receipt verifies";
  const Field facts = record.facts();
  if (succeeded(facts)) {
    const auto oracles = facts["oracles"].items();
    const bool confirmed = !oracles.empty() && std::ranges::all_of(oracles, [](Field oracle) {
      return oracle["at_result"]["green"].flag() && oracle["at_result"]["kind"].text() == "clean_checkout";
    });
    return {Tone::good, confirmed ? "The check passes on a clean checkout" : "The loop reached its goal",
            signature};
  }
  const auto reason = policy::parse_halt_reason(facts["halt_reason"].text());
  if (facts["rejected_by"].present()) return {Tone::bad, "Green, but a person rejected it", signature};
  if (awaits_review(facts)) return {Tone::neutral, "Green, but a person must review it", signature};
  if (reason == policy::HaltReason::ended_unchecked)
    return {Tone::neutral, "Not checked: the run had no check", signature};
  std::string words(reason ? policy::name(*reason) : "for an unknown reason");
  std::ranges::replace(words, '_', ' ');
  return {reason && policy::resumable(*reason) ? Tone::neutral : Tone::bad, "Stopped: " + words, signature};
}

std::vector<Fact> overview(const Record& record) {
  const Field facts = record.facts();
  const Field loop = facts["policy"]["loop"];
  const std::string message = facts["message"].text();
  std::vector<Fact> all{{"Outcome", facts["halt_reason"].text() + (message.empty() ? "" : ": " + message)},
                        {"Signed by", record.signer_name},
                        {"Run by", describe_operator(facts)},
                        {"Started", facts["started"].text()},
                        {"Took", counted(facts["iteration"].count(), "iteration") + ", " +
                                     shown_duration(facts["duration_ms"].count())},
                        {"Commits", describe_commits(facts)},
                        {"Follows", describe_earlier(facts["follows"])},
                        {"Loop file", facts["policy"]["file"]["name"].text()},
                        {"Agent", loop["exec"].text().empty() ? loop["agent"].text() : loop["exec"].text()},
                        {"Set-up", loop["setup"].text()}};
  if (const Field part = facts["part"]; part.present())
    all.push_back({part["stage"].present() ? "Stage of" : "Attempt of", part["of"].text()});
  for (const Field stage : facts["stages"].items()) {
    all.push_back(
        {"Stage", fmt::format("{}: {}, for {}; run {} has its steps and requests", stage["name"].text(),
                              stage["halt_reason"].text(), policy::format_usd(stage["cost"]["usd"].number()),
                              stage["run_id"].text())});
  }
  std::set<std::string> products;
  for (const Field reused : facts["setups_reused"].items())
    products.insert("what run " + reused["run_id"].text() + " made at " + reused["made"].text());
  all.push_back({"Set-up reused", first_few({products.begin(), products.end()})});
  if (const Field reused = facts["baseline_reused"]; reused.present())
    all.push_back({"Baseline reused",
                   "the check as run " + reused["run_id"].text() + " saw it at " + reused["made"].text()});
  for (const std::string& item : review_items(facts))
    all.push_back({facts["approved_by"].present() ? "Accepted" : "Needs review", item});
  all.push_back({"Flaky", first_few(facts["flaky"].texts())});
  for (const Field use : facts["models"].items()) all.push_back({"Model", describe_model(use)});
  all.push_back({"Cost", describe_cost(facts)});
  all.push_back({"Key", describe_key(facts)});
  all.push_back({"Allowed", first_few(facts["policy"]["egress"]["allow"].texts())});
  add_reviews(record, all);
  std::erase_if(all, [](const Fact& fact) { return fact.value.empty(); });
  return all;
}

bool succeeded(Field facts) {
  return facts["halt_reason"].text() == policy::name(policy::HaltReason::success_condition_met);
}

bool awaits_review(Field facts) {
  return facts["halt_reason"].text() == policy::name(policy::HaltReason::human_required) &&
         !facts["review"].items().empty() && !facts["approved_by"].present() &&
         !facts["rejected_by"].present();
}

base::Strings review_items(Field facts) {
  std::vector<records::ReviewItem> items;
  codec::read(facts["review"], items);
  base::Strings lines;
  for (const auto& item : items) lines.push_back(describe(item));
  return lines;
}

std::vector<Field> hosts_of(Field facts) {
  auto hosts = facts["hosts"].items();
  for (const Field rest : facts["other_hosts"].items()) hosts.push_back(rest);
  return hosts;
}

bool was_refused(Field traffic) {
  return traffic["decision"].text() != "allow";
}

std::string endpoint_of(Field traffic) {
  if (!traffic["host"].present()) return "(other hosts)";
  const std::string host = traffic["host"].text();
  if (host.empty()) return "(malformed request)";
  const std::uint64_t port = traffic["port"].count();
  return port == 0 ? host : fmt::format("{}:{}", host, port);
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string first_few(const base::Strings& items) {
  constexpr std::ptrdiff_t kNamed = 10;
  const std::ptrdiff_t more = std::ssize(items) - kNamed;
  if (more <= 0) return base::join(items, ", ");
  return fmt::format("{} and {} more", base::join({items.begin(), items.begin() + kNamed}, ", "), more);
}

std::string one_line(std::string_view text, std::size_t limit) {
  std::string line = base::visible(base::whole_characters(text, limit));
  std::ranges::replace_if(line, [](char c) { return c == '\n' || c == '\t'; }, ' ');
  return text.size() > limit ? line + "…" : line;
}

std::string describe_amendment(Field amendment) {
  base::Strings edits;
  for (const Field edit : amendment["patch"].items())
    edits.push_back(edit["path"].text() + " = " + base::to_text(edit["value"].json()));
  if (amendment["note"].present()) edits.push_back("the note " + base::to_text(amendment["note"].json()));
  if (!amendment["user"].present()) return first_few(edits);
  return fmt::format("{} (by {}, through {})", first_few(edits), amendment["user"].text(),
                     amendment["through"].text());
}

std::string short_commit(const std::string& commit) {
  return commit.substr(0, 12);
}

std::string shown_duration(std::uint64_t milliseconds) {
  constexpr std::uint64_t kCentury = 100ULL * 365 * 24 * 3600 * 1000;
  return policy::format_duration(policy::Duration(std::min(milliseconds, kCentury)));
}

}  // namespace bulkhead::runner::review
