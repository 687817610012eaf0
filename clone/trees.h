#pragma once

#include <cstddef>
#include <ctime>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "clone/object_store.h"

namespace bulkhead::clone {

enum class Mode : unsigned {
  folder = 040000,
  file = 0100644,
  executable = 0100755,
  link = 0120000,
  submodule = 0160000,
};

struct Entry {
  Mode mode = Mode::file;
  std::string id;

  bool regular() const { return mode == Mode::file || mode == Mode::executable; }
  bool operator==(const Entry&) const = default;
};

// By name, for one tree; by path, for all that is beneath it but the folders.
using Entries = std::map<std::string, Entry>;
// By path. An empty value removes.
using Edits = std::map<std::string, std::optional<Entry>>;

struct Difference {
  std::optional<Entry> before;
  std::optional<Entry> after;
};
using Differences = std::map<std::string, Difference>;

// The bytes of the tree object `id`. Refuses a malformed tree, and a name that is unsafe to check out.
Entries parse_tree(const std::string& id, std::string_view bytes, std::size_t id_size);
std::string serialise_tree(const Entries& entries);
// Whether some file system would take this name for `.git`.
bool names_git_dir(std::string_view name);
// Whether a path is within the limits of length and depth.
bool path_fits(std::string_view path);
std::optional<Entry> lookup(const Entries& entries, const std::string& key);
// Whether any path starts with `folder` and a slash.
bool holds_beneath(const Entries& entries, const std::string& folder);

// Git's trees and commits. A tree that could not be checked out safely is refused as it is read.
class Trees {
 public:
  explicit Trees(ObjectStore& objects) : objects_(objects) {}

  std::string tree_of(const std::string& commit);
  std::optional<Entry> find(const std::string& commit, std::string_view path);
  Entries list(const std::string& commit);
  // The same, remembered until another commit's is asked for. A run needs its baseline's several times.
  std::shared_ptr<const Entries> listing(const std::string& commit);
  // The same with each submodule's own files too, where its commit is here.
  Entries list_with_submodules(const std::string& commit);
  Differences compare(const std::string& from_commit, const std::string& to_commit);

  // The tree of `commit` with the edits. Only the trees that they change are written.
  std::string tree_with(const std::string& commit, const Edits& edits);
  std::string commit_tree(const std::string& tree, const base::Strings& parents, const std::string& message,
                          std::time_t time, const std::string& author = "");
  // The same commit on every machine.
  std::string commit_nothing();

 private:
  struct Comparison {
    Differences found;
    std::size_t visited = 0;
  };

  // An empty id is the empty tree.
  std::shared_ptr<const Entries> read(const std::string& tree);
  std::string write(Entries entries);
  std::shared_ptr<const Entries> remember(const std::string& tree, Entries entries);
  void compare_trees(const std::string& from, const std::string& to, const std::string& prefix,
                     Comparison& into);
  Entries edited(const std::string& tree, const Edits& edits);

  ObjectStore& objects_;
  std::mutex mutex_;
  std::map<std::string, std::string> commit_trees_;
  std::map<std::string, std::shared_ptr<const Entries>> recent_;
  std::size_t recent_entries_ = 0;
  std::string listed_commit_;
  std::shared_ptr<const Entries> listing_;
};

}  // namespace bulkhead::clone
