// An audit as events of the Open Cybersecurity Schema Framework.

#include <fmt/format.h>

#include "base/helper_program.h"
#include "base/system.h"
#include "runner/review/audit.h"

namespace bulkhead::runner::review {
namespace {

using base::Json;

struct OcsfClass {
  int uid;
  std::string_view name;
};
constexpr OcsfClass kProcessActivity{1007, "Process Activity"};
constexpr OcsfClass kDetectionFinding{2004, "Detection Finding"};
constexpr OcsfClass kApiActivity{6003, "API Activity"};

struct OcsfActivity {
  int id;
  std::string_view name;
};

constexpr int kInformational = 1;

int ocsf_severity(Severity severity) {
  constexpr int kHigh = 4;
  constexpr int kMedium = 3;
  if (severity == Severity::note) return kInformational;
  return severity == Severity::error ? kHigh : kMedium;
}

// `key` tells the event from the run's others, so that a SIEM can drop what a second audit repeats.
Json ocsf_event(Field run, OcsfClass kind, OcsfActivity activity, const std::string& time,
                const std::string& key) {
  const auto moment = base::parse_timestamp(time).value_or(std::chrono::system_clock::now());
  const std::string id = run["run_id"].text();
  const Json product{{"name", "bulkhead"}, {"vendor_name", "bulkhead"}, {"version", base::version()}};
  return {
      {"category_uid", kind.uid / 1000},
      {"class_uid", kind.uid},
      {"class_name", kind.name},
      {"activity_id", activity.id},
      {"activity_name", activity.name},
      {"type_uid", (kind.uid * 100) + activity.id},
      {"severity_id", kInformational},
      {"time", std::chrono::floor<std::chrono::milliseconds>(moment.time_since_epoch()).count()},
      {"metadata",
       {{"version", "1.3.0"},
        {"product", product},
        {"correlation_uid", id},
        {"uid", fmt::format("{}/{}/{}", id, run["started"].text(), key)}}},
      {"unmapped", {{"run_id", id}, {"verified", run["verified"].flag()}, {"signer", run["signer"].text()}}}};
}

Json ocsf_device(Field run) {
  return {{"type_id", 0}, {"hostname", run["host"].text()}};
}

Json command_event(Field run, const Action& action, const std::string& key) {
  Json event = ocsf_event(run, kProcessActivity, {1, "Launch"}, action.time, key);
  const std::string line = action.argv.empty() ? action.subject : base::shell_command(action.argv);
  event["device"] = ocsf_device(run);
  event["process"] = {{"uid", event["metadata"]["uid"]}, {"cmd_line", line}};
  if (action.status) event.update({{"exit_code", *action.status}, {"duration", action.duration_ms}});
  return event;
}

Json tool_call_event(Field run, const Action& action, const std::string& key) {
  OcsfActivity activity{99, "Other"};
  if (action.kind == "read" || action.kind == "search" || action.kind == "fetch") activity = {2, "Read"};
  if (action.kind == "edit") activity = {3, "Update"};
  Json event = ocsf_event(run, kApiActivity, activity, action.time, key);
  event["api"] = {{"operation", action.tool}};
  event["src_endpoint"] = {{"hostname", run["host"].text()}};
  for (const std::string& path : action.paths)
    event["resources"].push_back({{"type", "file"}, {"name", path}});
  event["unmapped"].update({{"model", action.model}, {"arguments", base::to_text(action.arguments)}});
  return event;
}

Json action_event(Field run, const Action& action, std::size_t number) {
  const std::string key = fmt::format("action/{}", number);
  Json event = action.source == Action::Source::command ? command_event(run, action, key)
                                                        : tool_call_event(run, action, key);
  event["message"] = action.line();
  event["actor"] = {{"user", {{"name", run["user"].text()}, {"uid", std::to_string(run["uid"].count())}}}};
  event["unmapped"].update({{"iteration", action.iteration}, {"kind", action.kind}, {"cut", action.cut}});
  return event;
}

Json finding_event(Field run, const Finding& finding) {
  const Concern& concern = *finding.concern;
  Json event =
      ocsf_event(run, kDetectionFinding, {1, "Create"}, run["started"].text(), std::string(concern.id));
  event["severity_id"] = ocsf_severity(concern.severity);
  event["message"] = finding.detail;
  event["device"] = ocsf_device(run);
  event["finding_info"] = {{"uid", event["metadata"]["uid"]},
                           {"title", concern.title},
                           {"desc", concern.meaning},
                           {"types", Json::array({concern.id})}};
  return event;
}

}  // namespace

std::string audit_ocsf(const std::vector<AuditedRun>& runs) {
  std::string text;
  for (const AuditedRun& run : runs) {
    const Field summary(run.summary);
    for (std::size_t at = 0; at < run.actions.size(); ++at)
      text += base::to_text(action_event(summary, run.actions[at], at + 1)) + "\n";
    for (const Finding& finding : run.findings) text += base::to_text(finding_event(summary, finding)) + "\n";
  }
  return text;
}

}  // namespace bulkhead::runner::review
