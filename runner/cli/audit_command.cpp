#include <algorithm>

#include <fmt/format.h>

#include "base/system.h"
#include "policy/halt.h"
#include "runner/cli/commands.h"
#include "runner/cli/flag_values.h"
#include "runner/cli/review_flags.h"
#include "runner/host/policy_file.h"
#include "runner/review/audit.h"
#include "runner/review/overview.h"
#include "runner/review/sink_audit.h"

namespace bulkhead::runner {
namespace {

// The start of a timestamp, which sorts as text.
std::string moment_value(const std::string& text) {
  if (const auto ago = policy::parse_duration(text))
    return base::timestamp(std::chrono::system_clock::now() - *ago);
  constexpr std::string_view kRest = "0000-00-00T00:00:00.000Z";
  std::string start = text.ends_with('Z') ? text.substr(0, text.size() - 1) : text;
  if (start.size() == 10 || start.size() == 16 || start.size() == 19 || start.size() == 23) {
    const std::string whole = start + std::string(kRest.substr(start.size()));
    if (const auto time = base::parse_timestamp(whole); time && base::timestamp(*time) == whole) return start;
  }
  throw policy::UsageError(
      "give a date or time in UTC, such as 2027-01-31 or 2027-01-31T09:30, or an age such as 7d");
}

review::Severity severity_value(const std::string& text) {
  for (const auto severity : review::kSeverities) {
    if (name(severity) == text) return severity;
  }
  throw policy::UsageError("say error, warning or note");
}

void add_audit_filters(Invocation& call, review::AuditFilter& filter) {
  using Text = const std::string&;
  call.group("Filters");
  call.option(
      "--since", "DATE", [&](Text text) { filter.since = moment_value(text); }, "Started then or later");
  call.option(
      "--until", "DATE", [&](Text text) { filter.until = moment_value(text); }, "Started then or earlier");
  call.option("--user", "NAME", set_text(filter.user), "Run by this user");
  call.option("--host", "NAME", set_text(filter.host), "Run on this machine");
  call.option(
      "--contacted", "HOST", [&](Text text) { filter.contacted = base::to_lower(text_value(text)); },
      "Reached this host, or tried to");
  call.option("--command", "TEXT", set_text(filter.command), "Ran a command that holds this text");
  call.option("--path", "GLOB", set_text(filter.path),
              "Changed this path, or named it in a tool call or a command");
}

using AuditFormat = std::string (*)(const std::vector<review::AuditedRun>&);

AuditFormat format_value(const std::string& text) {
  if (text == "table") return review::audit_table;
  if (text == "csv") return review::audit_csv;
  if (text == "sarif") return review::audit_sarif;
  if (text == "ocsf") return review::audit_ocsf;
  throw policy::UsageError("say table, csv, sarif or ocsf; for JSON, use --json");
}

base::Path host_sink() {
  const policy::HostPolicy* terms = host::current_policy();
  if (terms != nullptr && !terms->receipt_sink.empty()) return terms->receipt_sink;
  throw policy::UsageError(
      fmt::format("--sink: this host has none; `receipt_sink` in {} names it", policy::kHostPolicyFile));
}

}  // namespace

int audit_command(Invocation& call) {
  using Text = const std::string&;
  base::Strings roots;
  review::AuditFilter filter;
  AuditFormat format = review::audit_table;
  review::Severity fail_on = review::Severity::error;
  std::uint64_t upload_limit = review::kDefaultUploadLimit;
  call.positionals("DIR", roots, "Runs, or folders with runs beneath them (default: yours)");
  bool sink = false;
  call.flag("--sink", sink, "Every user's runs, from this host's receipt sink");
  const TrustFlags trust(call);
  call.option(
      "--format", "table|csv|sarif|ocsf", [&](Text text) { format = format_value(text); },
      "What to print (table)");
  call.option(
      "--fail-on", "error|warning|note", [&](Text text) { fail_on = severity_value(text); },
      "The least finding that fails a run (error)");
  call.option(
      "--upload-limit", "SIZE", [&](Text text) { upload_limit = size_value(text); },
      "What a run may send to one host unremarked, model calls aside (1m)");
  add_audit_filters(call, filter);
  call.examples(
      "  bulkhead audit --since 7d --command curl\n  bulkhead audit /srv/receipts --keys /srv/signers "
      "--format sarif\n");
  call.parse();
  if (call.json() && call.given("--format")) throw policy::UsageError("choose one of --json and --format");
  if (sink && !roots.empty()) throw policy::UsageError("choose one of --sink and DIR");

  filter.keeps_actions = format == review::audit_ocsf;
  const bool keys_named = call.given("--key") || call.given("--keys");
  const auto runs =
      sink ? review::audit_sink(host_sink(), keys_named ? std::optional(trust.keyring()) : std::nullopt,
                                filter, upload_limit)
           : review::audit(review::find_folders(roots), trust.keyring(), filter, upload_limit);
  if (!call.json()) call.print(format(runs));
  std::size_t failed = 0;
  base::Json listed = base::Json::array();
  for (const auto& [summary, findings, actions] : runs) {
    listed.push_back(summary);
    if (findings.empty() || findings.front().concern->severity > fail_on) continue;
    ++failed;
    const Field run(summary);
    call.error(
        review::one_line(fmt::format("run {} ({}): {}: {}", run["run_id"].text(), run["run_dir"].text(),
                                     findings.front().concern->id, findings.front().detail)));
  }
  call.result() = {{"audited", runs.size()}, {"failed", failed}, {"runs", std::move(listed)}};
  if (failed == 0) return 0;
  call.result()["halt_reason"] = policy::name(policy::HaltReason::objective_unverified);
  return policy::exit_status(policy::HaltReason::objective_unverified);
}

}  // namespace bulkhead::runner
