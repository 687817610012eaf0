#pragma once

#include <string>

#include "clone/lfs.h"
#include "clone/loans.h"
#include "clone/trees.h"

namespace bulkhead::clone {

// The parts of a run's repository, for this folder's own use.
struct Store {
  // What a run started from.
  struct Origin {
    std::string source_commit;  // empty when the source had none
    std::string base_commit;
    std::string branch;
  };

  Store(const base::Path& git_dir, ObjectFormat format);

  static std::unique_ptr<Store> load(const base::Path& git_dir);
  // Until this has been called, the folder is no repository to `load`.
  void save() const;
  std::string shallow() const;

  base::Path dir;
  Git git;
  ObjectStore objects;
  Trees trees;
  LfsStore lfs;
  Origin origin;
  base::Strings notices;  // what the clone lacks; known only to the process that made it
  Loans loans;
};

}  // namespace bulkhead::clone
