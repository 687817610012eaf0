#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runner/review/audit_trail.h"
#include "runner/review/findings.h"

namespace bulkhead::runner::review {

// An empty member admits every run.
struct AuditFilter {
  // A date, or a time in UTC, as far as it is given. Both ends are included.
  std::string since;
  std::string until;
  std::string user;
  std::string host;       // that ran it
  std::string contacted;  // or tried to
  std::string command;    // a part of one
  std::string path;       // a glob
  bool keeps_actions = false;

  bool needs_trail() const { return keeps_actions || !command.empty() || !path.empty(); }
};

// All that is kept of a run, so that an audit's memory does not grow with the logs.
struct AuditedRun {
  base::Json summary;  // see to_json
  std::vector<Finding> findings;
  std::vector<Action> actions;  // only where the filter keeps them
};

// A run that fails verification passes every filter, since its date and names may be false.
std::optional<AuditedRun> audit_if_admitted(const Record& record, Trail trail, const AuditFilter& filter,
                                            std::uint64_t upload_limit);
AuditedRun audit_record(const Record& record, std::uint64_t upload_limit);
void sort_oldest_first(std::vector<AuditedRun>& runs);

// The same for those folders.
std::vector<AuditedRun> audit(const std::vector<Folder>& folders, const Keyring& keyring,
                              const AuditFilter& filter, std::uint64_t upload_limit);

std::string audit_table(const std::vector<AuditedRun>& runs);
// A row for each finding, and one for a run with none.
std::string audit_csv(const std::vector<AuditedRun>& runs);
std::string audit_sarif(const std::vector<AuditedRun>& runs);
// A JSON line for each action and each finding.
std::string audit_ocsf(const std::vector<AuditedRun>& runs);

}  // namespace bulkhead::runner::review
