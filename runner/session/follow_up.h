#pragma once

#include <memory>
#include <optional>
#include <string>

#include "clone/repository.h"
#include "runner/record/records.h"
#include "runner/record/store.h"

namespace bulkhead::runner {

// What a follow-up starts from.
struct EarlierRun {
  RunDir holder;  // the run that has the commits
  std::optional<clone::Source> source;
  std::string base_commit;  // where the line of runs began, and so the follow-up's diff
  records::FollowUp record;
};

// Goes by the run's receipt. Throws policy::Halt unless it has halted, and that verifies.
EarlierRun find_earlier_run(const RunDir& run);

// The earlier run's settings, less those that held for that run alone.
policy::RunSettings inherited_settings(const EarlierRun& earlier);

// Makes the follow-up's repository, whose baseline is that of the verdict. Throws policy::Halt if the commits
// are gone, or if a run with these settings could pass the earlier work on without judging it.
std::unique_ptr<clone::Repository> take_over_commits(const EarlierRun& earlier,
                                                     const policy::RunSettings& settings, const RunDir& run);

}  // namespace bulkhead::runner
