#pragma once

#include <string>
#include <vector>

#include "clone/lfs.h"
#include "clone/source_repository.h"

namespace bulkhead::clone {

// Runs a git command that reads the source's work tree, with copies of its index and ignore rules. Once for
// each borrower.
base::Completed ask_about_work_tree(const Location& source, const Borrower& borrower,
                                    const base::Strings& question);

// How a source's work tree differs from its HEAD commit, ignored files aside.
class UncommittedWork {
 public:
  // `commit` is empty on a branch that has none yet.
  UncommittedWork(const Location& source, const std::string& commit);

  base::Strings paths() const;
  // Stores the changed files. `files` are the commit's. Refuses work that a commit here could not hold.
  Edits store(ObjectStore& objects, const Entries& files, const LfsStore& lfs) const;

 private:
  enum class Kind { changed, deleted, nested_repository, submodule };

  void compare_files(const Borrower& borrower, const std::string& commit,
                     std::map<std::string, Kind> suspects);
  void compare_submodule(const std::string& path, const std::string& commit);
  std::map<std::string, Kind> ask_git(const Borrower& borrower, const std::string& commit) const;
  bool enabled(const std::string& key, bool by_default) const;

  Location source_;
  std::map<std::string, std::string> settings_;
  std::map<std::string, Kind> found_;
};

// Git's reading of a boolean setting. `input` counts as on.
bool is_on(std::string_view value);

}  // namespace bulkhead::clone
