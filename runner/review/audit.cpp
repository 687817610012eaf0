#include "runner/review/audit.h"

#include <algorithm>
#include <cctype>
#include <map>

#include <fmt/format.h>

#include "base/helper_program.h"
#include "policy/units.h"
#include "runner/review/overview.h"

namespace bulkhead::runner::review {
namespace {

std::string aligned(const std::vector<base::Strings>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t at = 0; at < row.size(); ++at) widths[at] = std::max(widths[at], row[at].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t at = 0; at + 1 < row.size(); ++at) text += fmt::format("{:<{}}  ", row[at], widths[at]);
    text += row.back() + "\n";
  }
  return text;
}

std::string csv_cell(std::string_view text) {
  const std::string line = one_line(text);
  std::string cell = "\"";
  // A spreadsheet would take these for the start of a formula.
  if (base::trim(line).find_first_of("=+-@") == 0) cell += '\'';
  for (const char c : line) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

// SARIF reads [text](target) in a message as a link.
std::string sarif_text(std::string_view text) {
  std::string escaped;
  for (const char c : one_line(text)) {
    if (c == '[' || c == ']' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string file_uri(const base::Path& path) {
  std::string uri = "file://";
  for (const char c : path.native()) {
    const bool plain = std::isalnum(static_cast<unsigned char>(c)) != 0 ||
                       std::string_view("/-._").find(c) != std::string::npos;
    uri += plain ? std::string(1, c) : "%" + base::to_hex({&c, 1});
  }
  return uri;
}

base::Json sarif_result(Field run, const Finding& finding) {
  const Concern& concern = *finding.concern;
  base::Json location;
  location["physicalLocation"]["artifactLocation"]["uri"] =
      file_uri(base::Path(run["run_dir"].text()) / kReceiptFile);
  const std::string id = run["run_id"].text();
  return {
      {"ruleId", concern.id},
      {"level", name(concern.severity)},
      {"message", {{"text", sarif_text(fmt::format("Run {}: {}: {}", id, concern.title, finding.detail))}}},
      {"locations", base::Json::array({location})},
      {"partialFingerprints", {{"runId/v1", id}}}};
}

bool admits(const AuditFilter& filter, const Record& record) {
  const Field facts = record.facts();
  const std::string started = facts["started"].text();
  if (started < filter.since || started.substr(0, filter.until.size()) > filter.until) return false;
  // A run may have been resumed by another user, or on another host.
  const auto had = [&](const char* key, const std::string& wanted) {
    return wanted.empty() || std::ranges::any_of(facts["sessions"].items(), [&](Field session) {
             return session[key].text() == wanted;
           });
  };
  // Those beyond the receipt's list have no names there, and may include the one that is wanted.
  const auto may_be_contacted = [&](Field host) {
    return !host["host"].present() || host["host"].text() == filter.contacted;
  };
  return had("user", filter.user) && had("host", filter.host) &&
         (filter.contacted.empty() || std::ranges::any_of(hosts_of(facts), may_be_contacted));
}

}  // namespace

std::optional<AuditedRun> audit_if_admitted(const Record& record, Trail trail, const AuditFilter& filter,
                                            std::uint64_t upload_limit) {
  base::Strings matches = filter.command.empty() ? base::Strings() : trail.with_command(filter.command);
  const base::Strings paths = filter.path.empty() ? base::Strings() : trail.with_path(filter.path);
  const bool found = matches.empty() == filter.command.empty() && paths.empty() == filter.path.empty();
  if (record.standing != Standing::failed && !(found && admits(filter, record))) return std::nullopt;
  AuditedRun run = audit_record(record, upload_limit);
  matches.insert(matches.end(), paths.begin(), paths.end());
  if (!matches.empty()) run.summary["matches"] = matches;
  if (filter.keeps_actions) run.actions = std::move(trail.actions);
  return run;
}

AuditedRun audit_record(const Record& record, std::uint64_t upload_limit) {
  auto findings = findings_of(record, upload_limit);
  base::Json summary = to_json(record, findings);
  return {std::move(summary), std::move(findings)};
}

void sort_oldest_first(std::vector<AuditedRun>& runs) {
  std::ranges::stable_sort(runs, {},
                           [](const AuditedRun& run) { return Field(run.summary)["started"].text(); });
}

std::vector<AuditedRun> audit(const std::vector<Folder>& folders, const Keyring& keyring,
                              const AuditFilter& filter, std::uint64_t upload_limit) {
  std::vector<AuditedRun> runs;
  for (const Folder& folder : folders) {
    const Record record = open_record(folder, keyring);
    Trail trail = filter.needs_trail() ? read_trail(folder.path) : Trail();
    if (auto run = audit_if_admitted(record, std::move(trail), filter, upload_limit))
      runs.push_back(std::move(*run));
  }
  sort_oldest_first(runs);
  return runs;
}

std::string audit_table(const std::vector<AuditedRun>& runs) {
  if (runs.empty()) return "No runs.\n";
  std::vector<base::Strings> table{{"RUN", "STARTED (UTC)", "BY", "RECEIPT", "OUTCOME", "COST", "FINDINGS"}};
  std::vector<base::Strings> details;
  std::vector<base::Strings> matches;
  std::uint64_t verified = 0;
  double usd = 0;
  for (const auto& [summary, findings, actions] : runs) {
    const Field run(summary);
    const auto cell = [&](const char* key) { return one_line(run[key].text(), 64); };
    table.push_back({cell("run_id"), one_line(run["started"].text().substr(0, 16)),
                     cell("user") + "@" + cell("host"), run["verified"].flag() ? "verified" : "UNVERIFIED",
                     cell("outcome"), policy::format_usd(run["usd"].number()),
                     std::to_string(findings.size())});
    for (const auto& [concern, detail] : findings)
      details.push_back(
          {cell("run_id"), std::string(name(concern->severity)), std::string(concern->id), one_line(detail)});
    for (const std::string& match : run["matches"].texts())
      matches.push_back({cell("run_id"), one_line(match)});
    if (!run["verified"].flag()) continue;
    ++verified;
    usd += run["usd"].number();
  }
  return aligned(table) + (matches.empty() ? "" : "\n" + aligned(matches)) +
         (details.empty() ? "" : "\n" + aligned(details)) +
         fmt::format("\n{}, {} verified at a cost of {}; {}.\n", counted(runs.size(), "run"), verified,
                     policy::format_usd(usd), counted(details.size(), "finding"));
}

std::string audit_csv(const std::vector<AuditedRun>& runs) {
  std::string text =
      "run_id,started,user,host,signer,outcome,commit,run_dir,verified,usd,severity,finding,detail\r\n";
  for (const auto& [summary, findings, actions] : runs) {
    const Field run(summary);
    std::string start;
    for (const char* key : {"run_id", "started", "user", "host", "signer", "outcome", "commit", "run_dir"})
      start += csv_cell(run[key].text()) + ",";
    start += fmt::format("{},{}", run["verified"].flag(), run["usd"].number());
    if (findings.empty()) text += start + ",,,\r\n";
    for (const auto& [concern, detail] : findings)
      text += fmt::format("{},{},{},{}\r\n", start, name(concern->severity), concern->id, csv_cell(detail));
  }
  return text;
}

std::string audit_sarif(const std::vector<AuditedRun>& runs) {
  base::Json results = base::Json::array();
  std::map<std::string_view, const Concern*> met;
  for (const auto& [summary, findings, actions] : runs) {
    for (const Finding& finding : findings) {
      results.push_back(sarif_result(Field(summary), finding));
      met.emplace(finding.concern->id, finding.concern);
    }
  }
  base::Json driver{{"name", "bulkhead"}, {"version", base::version()}, {"rules", base::Json::array()}};
  for (const auto& [id, concern] : met) {
    driver["rules"].push_back({{"id", id},
                               {"shortDescription", {{"text", concern->title}}},
                               {"fullDescription", {{"text", concern->meaning}}},
                               {"defaultConfiguration", {{"level", name(concern->severity)}}}});
  }
  const base::Json run{{"tool", {{"driver", driver}}}, {"results", results}};
  return base::to_text({{"version", "2.1.0"}, {"runs", base::Json::array({run})}}, 2) + "\n";
}

}  // namespace bulkhead::runner::review
