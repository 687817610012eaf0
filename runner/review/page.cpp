#include "runner/review/page.h"

#include <map>

#include "base/crypto.h"
#include "base/helper_program.h"
#include "policy/units.h"
#include "runner/review/charts.h"
#include "runner/review/comparison.h"
#include "runner/review/diff_view.h"
#include "runner/review/opening.h"
#include "runner/review/sections.h"
#include "runner/review/story.h"

namespace bulkhead::runner::review {
namespace {

constexpr std::string_view kPageTemplate =
#include "embedded/review/page/report.html.inc"
    ;
constexpr std::string_view kPageStyle =
#include "embedded/review/page/report.css.inc"
    ;
constexpr std::string_view kPageScript =
#include "embedded/review/page/report.js.inc"
    ;

// In one pass, so that nothing which is put in is read as a {{slot}}.
std::string fill_slots(std::string_view text, const std::map<std::string_view, std::string>& slots) {
  std::string page;
  for (auto open = text.find("{{"); open != std::string_view::npos; open = text.find("{{")) {
    const auto close = text.find("}}", open);
    page.append(text.substr(0, open)).append(slots.at(text.substr(open + 2, close - open - 2)));
    text.remove_prefix(close + 2);
  }
  return page.append(text);
}

std::string source_hash(std::string_view source) {
  return "sha256-" + base::to_base64(base::Hasher().update(source).raw());
}

Html verdict_banner(const Record& record) {
  const Headline top = headline(record);
  const bool live = record.standing == Standing::in_progress;
  return Html(
      R"(<header id="verdict" class="verdict {}"><div><p>Run <code>{}</code></p><h1>{}</h1></div><p class="seal {}"><b>{}</b><span>{}</span></p></header>)",
      live ? "note" : tone_class(top.tone), record.id(), top.text,
      record.verified() ? "good"
      : live            ? "note"
                        : "bad",
      top.signature, record.verified() ? record.signer_name : "All below is only what its logs claim");
}

Html headline_figures(const Record& record) {
  const Field facts = record.facts();
  std::uint64_t requests = 0;
  std::uint64_t refused = 0;
  for (const Field host : hosts_of(facts)) {
    requests += was_refused(host) ? 0 : host["requests"].count();
    refused += refusals_at(host);
  }
  Html tiles;
  const auto tile = [&](const auto& value, std::string_view label) {
    tiles += Html("<li><b>{}</b> {}</li>", value, label);
  };
  const auto count = [&](std::uint64_t number, std::string_view noun, std::string_view rest) {
    tile(number, fmt::format("{}{}{}", noun, number == 1 ? "" : "s", rest));
  };
  count(facts["iteration"].count(), "iteration", "");
  tile(shown_duration(facts["duration_ms"].count()), "in steps");
  // The journal learns of a turn's cost only when the turn ends.
  double metered = 0;
  for (const Field use : facts["models"].items()) metered += use["usd"].number();
  tile(policy::format_usd(record.verified() ? facts["cost"]["usd"].number() : metered), "spent");
  if (facts["changes"].present()) count(facts["changes"]["files"].count(), "file", " changed");
  if (!doubt_about(record, "proxy.jsonl").empty()) {
    tile("?", "requests");
    return tiles;
  }
  count(requests, "request", " allowed");
  if (refused > 0) count(refused, "request", " refused");
  return tiles;
}

// Each item leads to its file in the diff.
Html review_links(Field facts) {
  const base::Strings lines = review_items(facts);
  const auto items = facts["review"].items();
  Html links;
  for (std::size_t at = 0; at < std::min(lines.size(), items.size()); ++at) {
    const std::string path = items[at]["path"].text();
    links += path.empty()
                 ? Html("<code>{}</code>", lines[at])
                 : Html(R"(<code><a href="#{}">{}</a></code>)", file_anchor(kResultScope, path), lines[at]);
  }
  return links;
}

Html finding_items(const Record& record, const std::vector<Finding>& findings) {
  if (findings.empty())
    return Html("<li>{} Nothing in this record calls for a closer look.</li>", badge("good", "none"));
  Html items;
  for (const auto& [concern, detail] : findings) {
    items +=
        Html("<li>{} <b>{}.</b> <span>{}</span>{}</li>",
             badge(name(concern->severity), name(concern->severity)), concern->title, concern->meaning,
             concern->id == "needed_review" ? review_links(record.facts()) : Html("<code>{}</code>", detail));
  }
  return items;
}

Html account_of(const Activity& activity) {
  return activity.account.empty()
             ? remark("No closing message is recorded.")
             : Html(R"(<p class="prose">{}</p>)", with_marks(base::trim(activity.account)));
}

Html fact_items(const std::vector<Fact>& facts) {
  Html items;
  for (const auto& [label, value] : facts) items += Html("<dt>{}</dt><dd>{}</dd>", label, one_line(value));
  return items;
}

std::string indented(Field value) {
  return Html("{}", base::to_text(value.json(), 2)).markup();
}

}  // namespace

std::string html_report(const Record& record, const std::vector<Finding>& findings, Delivery delivery) {
  const Activity activity = read_activity(record);
  const Field facts = record.facts();
  return fill_slots(kPageTemplate, {{"style", std::string(kPageStyle)},
                                    {"style_hash", source_hash(kPageStyle)},
                                    {"script", std::string(kPageScript)},
                                    {"script_hash", source_hash(kPageScript)},
                                    {"version", std::string(base::version())},
                                    {"run", Html("{}", record.id()).markup()},
                                    {"verdict", verdict_banner(record).markup()},
                                    {"delivery", delivery == Delivery::served ? "served" : "file"},
                                    {"connect", delivery == Delivery::served ? "self" : "none"},
                                    {"standing", record.standing == Standing::in_progress ? "live" : "still"},
                                    {"goal", with_marks(goal_of(record)).markup()},
                                    {"evidence", fact_items(evidence_of(record)).markup()},
                                    {"account", account_of(activity).markup()},
                                    {"figures", headline_figures(record).markup()},
                                    {"findings", finding_items(record, findings).markup()},
                                    {"facts", fact_items(overview(record)).markup()},
                                    {"timeline", timeline(activity).markup()},
                                    {"failures", failures_plot(activity).markup()},
                                    {"spend", spend_plot(activity).markup()},
                                    {"hosts", hosts_section(record).markup()},
                                    {"requests", requests_section(activity).markup()},
                                    {"layers", layers_section(facts).markup()},
                                    {"attempts", comparison_section(attempts_beside(record)).markup()},
                                    {"story", story_section(record, activity).markup()},
                                    {"diff", diff_section(record, activity).markup()},
                                    {"policy", indented(facts["policy"])},
                                    {"context", indented(facts["context"])}});
}

}  // namespace bulkhead::runner::review
