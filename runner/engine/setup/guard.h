#pragma once

#include <set>
#include <string>

#include "base/text.h"
#include "policy/path_guard.h"
#include "runner/record/store.h"

namespace bulkhead::runner {

// Finds the blocked files, the tests and the runners' settings that one run of set-up writes, such as a
// conftest.py from an install script. They are in no commit and may be ignored, so only the disk shows them.
//
// What set-up makes at the baseline is the operator's own: a folder of dependencies, or a .env. The run
// remembers those paths, and neither they nor what is in them ever count.
class SetupGuard {
 public:
  // Looks at the tree before set-up. `tracked` are the files of its commit.
  SetupGuard(const RunDir& run, base::Path tree, const base::Strings& tracked,
             const policy::BlockedPaths& paths);

  struct Findings {
    base::Strings blocked;
    base::Strings for_review;
  };
  // Once set-up's zone is dead. `altered` are the tracked files that it changed.
  Findings look(const base::Strings& altered, bool at_baseline) const;
  // The untracked files and folders that are there now, and what each such folder holds directly.
  base::Strings products() const;

 private:
  using Paths = std::set<std::string>;

  // Untracked folders, and untracked files of those kinds or, if `all`, of any. It enters no untracked folder
  // when `known` is null, and otherwise leaves out the paths in it.
  Paths untracked(const Paths* known, bool all = false) const;

  base::Path memory_;
  base::Path tree_;
  const policy::BlockedPaths& paths_;
  Paths tracked_;  // a folder's path ends in a slash, in each of these sets
  Paths before_;
};

}  // namespace bulkhead::runner
