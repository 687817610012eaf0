#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "clone/change_feed.h"
#include "clone/path_pattern.h"
#include "clone/trees.h"

namespace bulkhead::clone {

// What is now at a path that changed.
enum class Sighting {
  gone,          // or a folder
  file,          // or a symbolic link
  special,       // a FIFO, a socket or a device
  git_dir,       // a nested .git, which is never opened
  out_of_reach,  // a folder or file beyond the limits of depth and length
};
using Sightings = std::map<std::string, Sighting>;

// Tells which paths of a tree changed between two looks, from their inodes alone. It follows no link, and
// enters an ignored folder only for the tracked files in it. The tree must be still while it looks.
class Watcher {
 public:
  // Who wrote since the last look. What a tool (set-up, a check) hid behind an ignore rule is not reported
  // when an editor merely drops the rule.
  enum class Writer { editor, tool };

  // All three must outlive it. What is `lent` counts as ignored, whatever the tree's rules say.
  Watcher(int root, const Entries& tracked, const std::set<std::string>& lent);
  ~Watcher();

  // Adds to `into`. Gives the owner back the use of whatever a zone made unreadable.
  void look(Writer writer, Sightings& into);
  // The outermost files and folders that the last look found ignored and untracked.
  base::Strings ignored_paths() const;
  // Has the next look reconsider what is ignored, because other files are tracked now.
  void reconsider() { reconsider_ = true; }

 private:
  struct Stamp;
  struct Item;
  struct Folder;
  struct Scope;
  // What the tree holds, and what the present look has spent on it.
  struct Load {
    std::size_t names = 0;
    std::size_t rule_bytes = 0;
    std::uint64_t ignore_work = 0;
  };

  bool mark_stale_folders();
  bool looks_the_same(Folder& folder, const std::optional<ChangeFeed::Keys>& written) const;
  void update(Folder& folder, const Scope& outer);
  void relist(Folder& folder, Scope& scope);
  void require_bearable(const Folder& folder, std::size_t names);
  void compare_contents();
  void examine(int dir, const std::string& path, Item& item, const Scope& scope);
  void forget(const std::string& path, Item& item);
  std::int64_t now() const;
  void outwait_clock_tick();

  int root_;
  base::Fd clock_;  // a nameless file, touched to read the file system's time
  const Entries& tracked_;
  const std::set<std::string>& lent_;
  std::unique_ptr<Folder> top_;
  bool on_tmpfs_;
  std::map<std::string, std::string> digests_;  // of the tracked files, on tmpfs
  Load load_;
  int looks_ = 0;
  std::unique_ptr<ChangeFeed> feed_;
  bool reconsider_ = false;
  // The file system's time at the end of the last look, and the latest change that this one has seen.
  std::int64_t last_look_ = 0;
  std::int64_t newest_ = 0;
  // When each writer's turn began. Ignored folders are not watched, so only this tells whose a file is.
  std::map<std::int64_t, Writer> turns_;
  bool hides_tool_output_ = false;
  Writer writer_ = Writer::tool;
  Sightings* sightings_ = nullptr;
};

}  // namespace bulkhead::clone
