#pragma once

#include <string>

#include "base/files.h"

namespace bulkhead::clone {

struct SourceRequest {
  base::Path start;    // any folder of the repository
  std::string branch;  // or any other name of a commit; empty: HEAD
  std::string dirty;   // "include", "ignore", or empty to refuse uncommitted work
  base::Path exempt;   // a file that may be uncommitted: the loop file
};

// The user's repository, as found.
struct Source {
  base::Path top;      // of its work tree; a bare repository's own folder
  std::string subdir;  // where `start` is, relative to `top`
  std::string commit;  // empty on a branch that has none yet
  std::string branch;  // empty when the commit was not reached through a local branch
  bool include_uncommitted = false;
};

// The top of the work tree around `start`, or an empty path. Starts no program.
base::Path find_top(const base::Path& start);

// Whether `path` is still the top of a repository.
bool is_top(const base::Path& path);

// Writes nothing. Throws policy::Halt (workspace_invalid) with the cause and the remedy.
Source inspect_source(const SourceRequest& request);

}  // namespace bulkhead::clone
