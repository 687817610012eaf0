#pragma once

#include <string>
#include <vector>

#include "policy/settings.h"
#include "runner/record/journal.h"
#include "runner/review/record.h"

// Checks a receipt's verdicts again, on a clean checkout of its result, with no agent and no key.
namespace bulkhead::runner::review {

// What the receipt says to run. The host's side (mounts, variables, hosts, images and limits) is kept only
// for a run in this user's store, signed with their key; for any other it is left at the defaults.
policy::RunSettings replay_settings(const Record& record);

// What the run had and `settings` lack, as the flags that would grant it.
base::Strings withheld_grants(const Record& record, const policy::RunSettings& settings);

struct ReplayedCheck {
  std::string command;
  bool recorded_pass = false;
  bool passes = false;
  std::string why_not;
};

// `repository` has the commit that the run started from; when empty, it is the one around the working folder,
// or an own run's source. Throws policy::Halt if there is nothing to replay.
std::vector<ReplayedCheck> replay(const Record& record, const policy::RunSettings& settings,
                                  const base::Path& repository, const EventVisitor& progress);

}  // namespace bulkhead::runner::review
