#include "runner/review/page.h"

#include <map>

#include "base/crypto.h"
#include "base/helper_program.h"
#include "policy/units.h"
#include "runner/review/charts.h"
#include "runner/review/overview.h"
#include "runner/review/sections.h"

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

std::string_view tone_class(Tone tone) {
  if (tone == Tone::neutral) return "warning";
  return tone == Tone::good ? "good" : "bad";
}

Html verdict_banner(const Record& record) {
  const Headline top = headline(record);
  return Html(
      R"(<header class="verdict {}"><div><p>Run <code>{}</code></p><h1>{}</h1></div><p class="seal {}"><b>{}</b><span>{}</span></p></header>)",
      tone_class(top.tone), record.id(), top.text, record.verified() ? "good" : "bad", top.signature,
      record.verified() ? record.signer_name : "All below is only what its logs claim");
}

Html headline_figures(Field facts) {
  std::uint64_t requests = 0;
  std::uint64_t refused = 0;
  for (const Field host : hosts_of(facts))
    (was_refused(host) ? refused : requests) += host["requests"].count();
  Html tiles;
  const auto tile = [&](std::string_view label, const auto& value) {
    tiles += Html("<li><b>{}</b>{}</li>", value, label);
  };
  tile("Iterations", facts["iteration"].count());
  tile("Time in steps", shown_duration(facts["duration_ms"].count()));
  if (facts["cost"].present()) tile("Spent", policy::format_usd(facts["cost"]["usd"].number()));
  if (facts["changes"].present()) tile("Files changed", facts["changes"]["files"].count());
  tile("Requests allowed", requests);
  tile("Requests refused", refused);
  return tiles;
}

Html finding_items(const std::vector<Finding>& findings) {
  if (findings.empty())
    return Html(
        R"(<li><span class="badge good">none</span><div>Nothing in this record calls for a closer look.</div></li>)");
  Html items;
  for (const auto& [concern, detail] : findings) {
    items += Html(
        R"(<li><span class="badge {0}">{0}</span><div><b>{1}.</b> <span>{2}</span><code>{3}</code></div></li>)",
        name(concern->severity), concern->title, concern->meaning, detail);
  }
  return items;
}

Html fact_items(const Record& record) {
  Html items;
  for (const auto& [label, value] : overview(record))
    items += Html("<dt>{}</dt><dd>{}</dd>", label, one_line(value));
  return items;
}

std::string indented(Field value) {
  return Html("{}", base::to_text(value.json(), 2)).markup();
}

}  // namespace

std::string html_report(const Record& record, const std::vector<Finding>& findings) {
  const Activity activity = read_activity(record);
  const Field facts = record.facts();
  return fill_slots(kPageTemplate, {{"style", std::string(kPageStyle)},
                                    {"style_hash", source_hash(kPageStyle)},
                                    {"script", std::string(kPageScript)},
                                    {"script_hash", source_hash(kPageScript)},
                                    {"version", std::string(base::version())},
                                    {"run", Html("{}", record.id()).markup()},
                                    {"verdict", verdict_banner(record).markup()},
                                    {"figures", headline_figures(facts).markup()},
                                    {"findings", finding_items(findings).markup()},
                                    {"facts", fact_items(record).markup()},
                                    {"timeline", timeline(activity).markup()},
                                    {"failures", failures_plot(activity).markup()},
                                    {"spend", spend_plot(activity).markup()},
                                    {"hosts", hosts_section(facts).markup()},
                                    {"requests", requests_section(activity).markup()},
                                    {"layers", layers_section(facts).markup()},
                                    {"steps", steps_section(record, activity).markup()},
                                    {"diff", diff_section(record).markup()},
                                    {"policy", indented(facts["policy"])},
                                    {"context", indented(facts["context"])}});
}

}  // namespace bulkhead::runner::review
