#include "runner/review/sections.h"

#include <algorithm>

#include "policy/units.h"
#include "runner/review/opening.h"
#include "runner/review/overview.h"

namespace bulkhead::runner::review {
namespace {

Html decision_badge(std::string_view decision) {
  return badge(decision == "allowed" ? "good" : decision == "refused" ? "bad" : "note", decision);
}

Html byte_cells(Field traffic) {
  return Html(R"(<td class="n">{}</td><td class="n">{}</td>)",
              policy::format_size(traffic["bytes_up"].count()),
              policy::format_size(traffic["bytes_down"].count()));
}

Html request_row(Field request) {
  const std::string method = request["method"].text();
  const std::uint64_t status = request["status"].count();
  // The proxy gives this status only to an agent program's query for its own settings.
  const std::string_view decision = !was_refused(request) ? "allowed"
                                    : status == 404       ? "declined"
                                                          : "refused";
  return Html(
      R"(<tr data-decision="{}"><td>{}</td><td class="n">{}</td><td>{}</td><td><code>{}</code></td><td><code>{} {}</code></td><td class="n">{}</td>{}<td class="why">{}</td></tr>)",
      decision, decision_badge(decision), request["iteration"].count(), request["zone"].text(),
      endpoint_of(request), method.empty() ? request["kind"].text() : method, request["path"].text(),
      status == 0 ? "" : std::to_string(status), byte_cells(request), request["reason"].text());
}

Html layer_items(Field layers, std::string_view owner) {
  Html items;
  for (const Field layer : layers.items()) {
    const bool enforced = layer["enforced"].flag();
    items += Html(R"(<li class="{}"><b>{}{}</b><span class="badge {}">{}</span><p>{}</p></li>)",
                  enforced ? "on" : "off", owner, layer["name"].text(), enforced ? "good" : "warning",
                  enforced ? "enforced" : "missing", layer["detail"].text());
  }
  return items;
}

}  // namespace

Html hosts_section(const Record& record) {
  Html rows;
  for (const Field host : hosts_of(record.facts())) {
    rows +=
        Html(R"(<tr data-decision="{}"><td>{}</td><td><code>{}</code>{}</td><td class="n">{}</td>{}</tr>)",
             decision_at(host), decision_badge(decision_at(host)), endpoint_of(host),
             host["tunnels"].count() > 0 ? Html(R"( <span class="badge warning">tunnel</span>)") : Html(),
             host["requests"].count(), byte_cells(host));
  }
  const std::string caveat = egress_caveat(record);
  const bool in_doubt = !doubt_about(record, "proxy.jsonl").empty();
  Html above;
  if (!caveat.empty()) above = in_doubt ? Html(R"(<p class="caveat">{}</p>)", caveat) : remark(caveat);
  if (rows.markup().empty()) return above;
  return above += Html(
             R"(<div class="scroll"><table><thead><tr><th>Decision<th>Host<th class="n">Requests<th class="n">Sent<th class="n">Received</thead><tbody>{}</tbody></table></div>)",
             rows);
}

Html requests_section(const Activity& activity) {
  std::vector<base::Json> requests;
  for (const auto* kind : {&activity.allowed, &activity.refused}) {
    for (const std::string& line : kind->kept())
      requests.push_back(clipped(base::parse_json(line).value_or(nullptr)));
  }
  if (requests.empty()) return {};
  std::ranges::sort(requests, {}, [](const base::Json& request) { return Field(request)["seq"].count(); });
  Html rows;
  for (const base::Json& request : requests) rows += request_row(Field(request));
  return Html(
      R"(<h3>Each request</h3><div class="scroll"><table id="requests"><thead><tr><th>Decision<th class="n">Iteration<th>Zone<th>Host<th>Request<th class="n">Status<th class="n">Sent<th class="n">Received<th>Why</thead><tbody>{}</tbody></table></div>{})",
      rows, left_out(activity.allowed.omitted() + activity.refused.omitted(), "request", "proxy.jsonl"));
}

Html layers_section(Field facts) {
  const auto sessions = facts["sessions"].items();
  if (sessions.empty()) return remark("No session began.");
  Html items = layer_items(sessions.back()["layers"], "");
  if (const auto proxies = sessions.back()["proxies"].items(); !proxies.empty())
    items += layer_items(proxies.back()["layers"], "proxy: ");
  return Html(
      R"(<ul class="layers">{}</ul>{})", items,
      sessions.size() == 1
          ? Html()
          : remark("These are the last session's. A layer that any session lacked is among the findings."));
}

}  // namespace bulkhead::runner::review
