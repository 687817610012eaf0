#include "runner/review/sections.h"

#include <algorithm>

#include "policy/units.h"
#include "runner/review/charts.h"
#include "runner/review/overview.h"

namespace bulkhead::runner::review {
namespace {

constexpr std::size_t kShownPatchBytes = 1 << 20;
constexpr std::size_t kShownFileLines = 2000;
constexpr std::size_t kShownFiles = 1000;
constexpr std::size_t kOpenFileLines = 300;

Html remark(const std::string& text) {
  return Html(R"(<p class="empty">{}</p>)", text);
}

Html left_out(std::uint64_t count, std::string_view noun, std::string_view whole) {
  return count == 0 ? Html() : remark(fmt::format("{} not shown here; see {}.", counted(count, noun), whole));
}

Html decision_badge(Field traffic) {
  return was_refused(traffic) ? Html(R"(<span class="badge bad">refused</span>)")
                              : Html(R"(<span class="badge good">allowed</span>)");
}

Html byte_cells(Field traffic) {
  return Html(R"(<td class="n">{}</td><td class="n">{}</td>)",
              policy::format_size(traffic["bytes_up"].count()),
              policy::format_size(traffic["bytes_down"].count()));
}

Html request_row(Field request) {
  const std::string method = request["method"].text();
  const std::uint64_t status = request["status"].count();
  return Html(
      R"(<tr data-decision="{}"><td>{}</td><td class="n">{}</td><td>{}</td><td><code>{}</code></td><td><code>{} {}</code></td><td class="n">{}</td>{}<td class="why">{}</td></tr>)",
      was_refused(request) ? "deny" : "allow", decision_badge(request), request["iteration"].count(),
      request["zone"].text(), endpoint_of(request), method.empty() ? request["kind"].text() : method,
      request["path"].text(), status == 0 ? "" : std::to_string(status), byte_cells(request),
      request["reason"].text());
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

std::string step_result(const StepEntry& step) {
  if (!step.record.explanation.empty()) return step.record.explanation;
  if (step.green)
    return std::string(step_colour(step)) + (step.on_clean_checkout ? " on a clean checkout" : "");
  if (const auto files = step.record.files_changed.value_or(0); files > 0)
    return counted(files, "file") + " changed";
  return fmt::format("exit {}", step.record.status);
}

Html step_entry(const Record& record, const StepEntry& step) {
  const records::Step& ran = step.record;
  Html body("<h4>Command</h4><pre>{}</pre>", ran.command);
  if (ran.changed && !ran.changed->empty())
    body += Html("<h4>Changed</h4><pre>{}</pre>", base::join(*ran.changed, "\n"));
  for (const auto& [text, title] :
       {std::pair{&ran.stdin_, "Input"}, {&ran.stdout_, "Output"}, {&ran.stderr_, "Standard error"}}) {
    if (*text) body += Html("<h4>{}</h4><pre>{}</pre>", title, read_excerpt(record, **text));
  }
  return Html(
      R"(<details class="step" id="step-{}"><summary><i class="{}"></i><span class="n">{}</span><b>{}</b><code>{}</code><span>{}</span><span class="n">{}</span></summary>{}</details>)",
      step.number, step_colour(step), ran.iteration, ran.role, one_line(ran.command, 200), step_result(step),
      shown_duration(ran.duration_ms), body);
}

// "a/NAME b/NAME", unless it was renamed or has to be quoted.
std::string_view patched_name(std::string_view heading) {
  if (!heading.starts_with("a/") || heading.size() < 7) return heading;
  const std::string_view name = heading.substr(2, (heading.size() - 5) / 2);
  return heading.substr(2 + name.size()) == " b/" + std::string(name) ? name : heading;
}

// One file of a patch, put together line by line. The name and the counts are always there.
class FileEntry {
 public:
  explicit FileEntry(std::string_view heading) : name_(patched_name(heading)) {}

  // Spends `room` on the lines that it shows.
  void take(std::string_view line, std::size_t& room) {
    if (in_binary_data_) return;
    in_binary_data_ = line == "GIT binary patch";
    in_hunks_ = in_hunks_ || line.starts_with("@@");
    if (!in_hunks_ && (line.starts_with("index ") || line.starts_with("--- ") || line.starts_with("+++ ")))
      return;
    std::string_view kind = in_hunks_ && !line.starts_with("@@") ? "" : "meta";
    if (in_hunks_ && line.starts_with('+')) kind = "add";
    if (in_hunks_ && line.starts_with('-')) kind = "del";
    added_ += kind == "add" ? 1 : 0;
    removed_ += kind == "del" ? 1 : 0;
    if (hidden_ > 0 || shown_ >= kShownFileLines || line.size() >= room) {
      ++hidden_;
      return;
    }
    ++shown_;
    room -= line.size() + 1;
    body_ += Html(R"(<span class="{}">{}</span>)", kind, line);
  }

  Html html() const {
    return Html(
        R"(<details class="file"{}><summary><code>{}</code><span class="plus">+{}</span><span class="minus">−{}</span></summary><pre class="patch">{}</pre>{}</details>)",
        shown_ <= kOpenFileLines ? " open" : "", name_, added_, removed_, body_,
        left_out(hidden_, "line", "the whole patch"));
  }

 private:
  std::string name_;
  Html body_;
  std::size_t added_ = 0;
  std::size_t removed_ = 0;
  std::size_t shown_ = 0;
  std::size_t hidden_ = 0;
  bool in_hunks_ = false;
  bool in_binary_data_ = false;
};

}  // namespace

Html hosts_section(Field facts) {
  Html rows;
  for (const Field host : hosts_of(facts)) {
    rows +=
        Html(R"(<tr data-decision="{}"><td>{}</td><td><code>{}</code>{}</td><td class="n">{}</td>{}</tr>)",
             was_refused(host) ? "deny" : "allow", decision_badge(host), endpoint_of(host),
             host["tunnels"].count() > 0 ? Html(R"( <span class="badge warning">tunnel</span>)") : Html(),
             host["requests"].count(), byte_cells(host));
  }
  if (rows.markup().empty()) return remark("No zone tried to reach anything.");
  return Html(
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

Html steps_section(const Record& record, const Activity& activity) {
  Html entries;
  for (const StepEntry& step : activity.steps.kept()) entries += step_entry(record, step);
  return entries += left_out(activity.steps.omitted(), "step", "events.jsonl");
}

Html diff_section(const Record& record) {
  // A line of content starts with a sign or a space, so it can't pass for a heading.
  constexpr std::string_view kHeading = "diff --git ";
  std::vector<FileEntry> listed;
  std::size_t files = 0;
  std::size_t room = kShownPatchBytes;
  const bool at_hand = read_patch(record, [&](std::string_view line) {
    if (line.ends_with('\n')) line.remove_suffix(line.ends_with("\r\n") ? 2 : 1);
    if (line.starts_with(kHeading)) {
      if (++files <= kShownFiles) listed.emplace_back(line.substr(kHeading.size()));
    } else if (files > 0 && files <= kShownFiles) {
      listed.back().take(line, room);
    }
    return true;
  });
  if (!at_hand)
    return remark("No diff is shown: the record does not verify, or its commits are not in this folder.");
  if (files == 0) return remark("The result is the same as the baseline.");
  Html entries;
  for (const FileEntry& file : listed) entries += file.html();
  return entries += left_out(files - listed.size(), "file", "the whole patch");
}

}  // namespace bulkhead::runner::review
