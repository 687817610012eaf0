#pragma once

#include <memory>
#include <string>

#include "clone/abandoned_tree.h"

namespace bulkhead::clone {

// A work tree as it is while a zone still edits it, for showing to a person. Nothing is written to the tree
// or to the run's repository, and nothing outside the tree is read, however the zone moves things meanwhile.
// The files are not of one moment, so no result may be made from it.
class LiveTree {
 public:
  // `unseen` is a path to pass over.
  LiveTree(const base::Path& repository_dir, const base::Path& dir, const AbandonedStep& step,
           const std::string& unseen);

  // A temporary one, which has the run's commits and this.
  Repository& repository() { return *repository_; }
  const std::string& commit() const { return commit_; }
  const std::string& started_from() const { return started_from_; }
  // Changed paths that were too large to read, or could not be. They keep their earlier version.
  const base::Strings& left_out() const { return left_out_; }

 private:
  std::string started_from_;
  base::TempDir scratch_;
  std::unique_ptr<Repository> repository_;
  std::string commit_;
  base::Strings left_out_;
};

}  // namespace bulkhead::clone
