#pragma once

#include <optional>
#include <set>
#include <string>

#include "clone/conversion.h"
#include "clone/repository.h"
#include "clone/store.h"
#include "clone/watcher.h"

namespace bulkhead::clone {

// A folder that was checked out from a commit, and what is known of how it differs. For this folder's own
// use.
struct WatchedTree {
  WatchedTree(Repository& repository, const base::Path& dir, const std::string& commit,
              std::optional<base::Owner> owner);

  // Whether the folder has exactly that at `path`.
  bool disk_has(const std::string& path, const std::optional<Entry>& entry) const;

  std::string commit;
  Repository& repository;
  Store& store;
  Entries tracked;  // the commit's files, its submodules and theirs
  Conversion conversion;
  Disk disk;
  Watcher watcher;
  // Changes seen and not yet dealt with. A refused snapshot leaves them here, so that none is forgotten.
  Sightings pending;
  // Where set-up or a check made the disk differ from the commit, and what it left there.
  Edits left_by_tools;
  // Where the disk differs from the commit because the change could not be recorded.
  std::set<std::string> left_out;
};

}  // namespace bulkhead::clone
