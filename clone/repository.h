#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "base/text.h"
#include "clone/source.h"
#include "clone/trees.h"

namespace bulkhead::clone {

struct Change {
  enum class Kind { added, modified, deleted };
  Kind kind;
  std::string path;
};

enum class DiffForm {
  patch,     // what `git apply` takes, binary files included
  readable,  // every file as text, but for a very large one, which it only names
  stat,      // the changed files, and by how much
};
// Gets each line with its line end, and returns whether it wants more.
using LineTaker = std::function<bool(std::string_view line)>;

struct Merge {
  std::string commit;       // empty when there are conflicts
  base::Strings conflicts;  // paths
};

// What a bundle says of itself. Nothing here is proven until it has been imported.
struct Bundle {
  std::string source_commit;  // what a source must have for the import; empty when it needs no source
  std::string base_commit;
  std::string commit;
};

Bundle read_bundle(const base::Path& file);

// What a path holds in a commit that is put together: what `commit` has there or, if that is empty, `text`.
struct Replacement {
  std::string commit;
  std::string text;
};

struct Store;

// The controller's own git directory for one run. No step can write it. Commits are named in full, and
// whatever is wrong with one is a policy::Halt (workspace_invalid).
class Repository {
 public:
  // Fills the new folder `dir` with what the source's commit reaches; with no source, with an empty commit.
  // `cache` keeps history between one user's runs.
  static std::unique_ptr<Repository> create(const base::Path& dir, const std::optional<Source>& source,
                                            const base::Path& cache);
  static std::unique_ptr<Repository> open(const base::Path& dir);
  // Fills the new folder `dir` with all that another run's repository has. The two are independent
  // afterwards.
  static std::unique_ptr<Repository> copy(const base::Path& other, const base::Path& dir);
  // The same, of this one.
  std::unique_ptr<Repository> duplicate(const base::Path& dir) const;
  explicit Repository(std::unique_ptr<Store> store);
  ~Repository();

  // The source's commit, or one on top of it that holds included uncommitted work.
  const std::string& base_commit() const;
  // Empty when the source had none.
  const std::string& source_commit() const;
  // The source's branch; empty when its commit was not reached through one.
  const std::string& branch() const;
  // After `create`: what the clone lacks, such as a submodule that was never fetched. One sentence each.
  const base::Strings& notices() const;
  // Has every later work tree start with a copy of these ignored files and folders of the source, as they are
  // now. They never become part of a commit. The copies are kept in `scratch` while this object lives.
  void lend(const base::Path& source_top, const base::Strings& paths, const base::Path& scratch);
  // All paths that were ever lent to this run.
  base::Strings lent() const;
  std::string tree_of(const std::string& commit);
  // Files and symbolic links, in order. A submodule's are not among them.
  base::Strings files(const std::string& commit);
  // All that a checkout has but its folders, the files of its submodules included.
  Entries entries(const std::string& commit);
  // What a checkout with these entries lacks, as the source never fetched it: submodules and LFS content.
  base::Strings unfetched(const Entries& entries) const;
  // Whether a file, a link or a folder is at that path.
  bool has(const std::string& commit, const std::string& path);
  // The symbolic links, and where each points.
  std::map<std::string, std::string> links(const std::string& commit);
  // A regular file's content; nothing for a missing file, another kind or a larger one.
  std::optional<std::string> read(const std::string& commit, const std::string& path, std::size_t limit);
  // The same, but for an LFS pointer its content, where that is here.
  std::optional<std::string> read_through_lfs(const std::string& commit, const std::string& path,
                                              std::size_t limit);
  // Nothing unless that path is a symbolic link.
  std::optional<std::string> link_target(const std::string& commit, const std::string& path);
  bool is_executable(const std::string& commit, const std::string& path);
  std::vector<Change> changes(const std::string& from, const std::string& to);
  // Holds one line in memory at a time. A very large file counts as binary. An empty `from` is the parent.
  void diff(const std::string& from, const std::string& to, DiffForm form, const LineTaker& take);
  // The readable diff, hidden bytes made visible; nothing if it is over `limit` or changes a very large file.
  std::optional<std::string> patch_within(const std::string& from, const std::string& to, std::size_t limit);
  // Joins two of the run's commits from their common ancestor, line by line, under no attribute or driver.
  Merge merge(const std::string& ours, const std::string& theirs, const std::string& message);
  // One commit on top of `parent` that has the files of `commit`. An empty `author` is bulkhead.
  std::string squash(const std::string& commit, const std::string& parent, const std::string& message,
                     const std::string& author);
  // A commit that is `commit` but for those paths, for trying things out.
  std::string compose(const std::string& commit, const std::map<std::string, Replacement>& paths);
  // `commit` itself, unless its history since the baseline holds a file or a line that came and went, and so
  // is in no diff of the two. Then, the same history without those.
  std::string without_passing_files(const std::string& commit);

  // Whether `commit` can be read with all its files, given that `whole` can.
  bool holds(const std::string& commit, const std::string& whole);
  // Makes every commit recorded so far survive a power cut.
  void sync();
  // Drops all but the baseline's files and what leads from there to `commits`. They can still be checked
  // out, compared, exported and promoted. No other process may be using the repository.
  void keep_only(const base::Strings& commits);

  // Whether the repository at `top` has the source's commit, or one of its ancestors.
  bool shares_history_with(const base::Path& top);
  // Fetches `commit` into the source as a new branch, and returns the branch's tip. That is another commit
  // with the same files if neither side has the earlier history any more. Throws policy::Halt if the branch
  // exists.
  std::string promote(const std::string& commit, const base::Path& source_top, const std::string& branch);
  // Writes all that `commit` adds to the source's, LFS content included, as a git bundle.
  void export_bundle(const std::string& commit, const base::Path& file);
  // For a run that goes on from another's result: the commit that the source has, the baseline, and the
  // source's branch.
  void set_origin(const std::string& source_commit, const std::string& base_commit,
                  const std::string& branch);
  // Takes an untrusted bundle into a repository created from its source commit. Its base becomes this one's.
  Bundle import_bundle(const base::Path& file);

 private:
  friend struct WatchedTree;

  std::unique_ptr<Store> store_;
};

}  // namespace bulkhead::clone
