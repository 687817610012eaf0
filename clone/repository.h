#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/text.h"
#include "clone/source.h"

namespace bulkhead::clone {

struct Change {
  enum class Kind { added, modified, deleted };
  Kind kind;
  std::string path;
};

// The controller's own git directory for one run. No step can write it.
class Repository {
 public:
  // Fills the new folder `dir` with what the source's commit reaches; with no source, with an empty commit.
  // `cache` keeps history between one user's runs.
  static std::unique_ptr<Repository> create(const base::Path& dir, const std::optional<Source>& source,
                                            const base::Path& cache);
  static std::unique_ptr<Repository> open(const base::Path& dir);
  ~Repository();

  // The source's commit, or one on top of it that holds included uncommitted work.
  const std::string& base_commit() const;
  std::string tree_of(const std::string& commit);
  base::Strings files(const std::string& commit);
  // A regular file's content; nothing for a missing file, another kind or a larger one.
  std::optional<std::string> read(const std::string& commit, const std::string& path, std::size_t limit);
  std::vector<Change> changes(const std::string& from, const std::string& to);
  // A patch that `git apply` takes, binary files included; or, with `stat`, its summary.
  std::string diff(const std::string& from, const std::string& to, bool stat = false);
  // Makes every commit recorded so far survive a power cut.
  void sync();
  // Fetches `commit` into the source as a new branch. Throws policy::Halt if the branch exists.
  void promote(const std::string& commit, const base::Path& source_top, const std::string& branch);
};

}  // namespace bulkhead::clone
