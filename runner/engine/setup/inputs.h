#pragma once

#include <set>
#include <string>

#include "clone/repository.h"
#include "runner/engine/setup/reads.h"

namespace bulkhead::runner {

// A clean checkout that set-up has yet to touch.
struct Checkout {
  Checkout(clone::Repository& repository, std::string commit, const base::Path& tree);

  clone::Repository& repository;
  std::string commit;
  clone::Entries files;
  std::string git_settings;  // a digest of its .git/config
  std::string git_history;   // and one of its commit, branches and tags
  std::string unfetched;     // and one of the submodules and LFS content that it lacks
};

// What one run of set-up depended on, in a form that can be asked of any checkout.
//
// The kernel reports what is opened, but not what is merely looked for. So this also counts the presence of
// whatever set-up could have a name for: see `may_be_sought`.
struct Inputs {
  std::string command;
  std::string subdir;
  Reads reads;
  std::set<std::string> outputs;  // the outermost paths that it wrote in the work tree

  struct Found {
    std::string digest;     // equal for two checkouts that set-up can't tell apart
    base::Strings sources;  // the files that it opened or may have looked at
  };
  Found in(const Checkout& checkout) const;
};

}  // namespace bulkhead::runner
