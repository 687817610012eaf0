#include "clone/recorder.h"

#include <algorithm>
#include <ctime>
#include <system_error>

#include <fmt/format.h>

#include "clone/expendable.h"
#include "clone/limits.h"

namespace bulkhead::clone {
namespace {

constexpr std::size_t kMostSentences = 50;
// How much is deleted at the first sign of a full disk. It leaves room for the journal too.
constexpr std::uint64_t kFirstClearing = 4 << 20;
// A smaller file is not what fills a disk, and is likely to be work that nothing could make again.
constexpr std::uint64_t kSmallestDiskFiller = 1 << 20;

// A path, and the rest of the sentence about it.
using Remark = std::pair<std::string, std::string>;

base::Strings sentences(const std::vector<Remark>& remarks) {
  base::Strings said;
  for (const auto& [path, rest] : remarks) {
    const std::size_t others = remarks.size() - said.size() - 1;
    if (said.size() + 1 == kMostSentences && others > 0) {
      said.push_back(fmt::format("{} and {} more paths are left out of the result too", shown(path), others));
      break;
    }
    said.push_back(shown(path) + " " + rest);
  }
  return said;
}

class Recording {
 public:
  explicit Recording(WatchedTree& tree) : tree_(tree) {}

  Snapshot run(const std::string& message, const std::string& parent) {
    leave_out_what_exceeds_limits();
    leave_out_copies_of_loans();
    for (;;) {
      try {
        return commit(message, parent);
      } catch (const std::system_error& error) {
        if (!means_disk_is_full(error)) throw;
      }
      if (!delete_expendable_files() && !give_up_largest_file()) {
        refuse("the disk that holds " + shown(tree_.store.dir.native()) +
               " is too full to record the step's work; free some space, then `bulkhead resume`");
      }
    }
  }

 private:
  void leave_out(const std::string& path, const std::string& why) {
    const bool had_version = tree_.tracked.contains(path);
    unrecordable_.try_emplace(path, why + (had_version ? ", so the result keeps its earlier version"
                                                       : ", so the result leaves it out"));
  }

  // Goes by sizes before anything is read, since a zone can make huge sparse files at no cost.
  void leave_out_what_exceeds_limits() {
    if (tree_.pending.size() > kMaxNewFiles) leave_out_crowded_folders();
    for (const auto& [path, sighting] : tree_.pending) {
      const auto info = sighting == Sighting::file ? tree_.disk.status(path) : std::nullopt;
      if (!info || unrecordable_.contains(path)) continue;
      if (is_too_large(*info)) {
        leave_out(path, fmt::format("is larger than the {} GiB that can be recorded", kMaxFileBytes >> 30));
      } else {
        by_size_.push_back({static_cast<std::uint64_t>(info->st_size), path});
      }
    }
    for (const std::string& path : take_largest_beyond(by_size_, kMaxSnapshotBytes))
      leave_out(path,
                fmt::format("takes the step past the {} GiB that can be recorded", kMaxSnapshotBytes >> 30));
  }

  // What the commit already has is no secret, such as the example that a lent file was copied from.
  void leave_out_copies_of_loans() {
    std::set<std::string_view> committed;
    for (const auto& [bytes, path] : by_size_) {
      if (!tree_.store.loans.is_copy(tree_.disk, path, bytes)) continue;
      if (committed.empty()) {
        for (const auto& item : tree_.tracked) committed.insert(item.second.id);
      }
      const Entry entry = tree_.conversion.identify(path, tree_.disk.read(path).value(), std::nullopt);
      if (!committed.contains(entry.id)) leave_out(path, "is a copy of a lent file");
    }
  }

  void leave_out_crowded_folders() {
    std::map<std::string, std::vector<const std::string*>> new_files;  // by top folder; "" is the top itself
    std::size_t count = 0;
    for (const auto& [path, sighting] : tree_.pending) {
      if (sighting != Sighting::file || tree_.tracked.contains(path)) continue;
      new_files[path.substr(0, path.find('/') + 1)].push_back(&path);
      ++count;
    }
    const std::string why = fmt::format("is among more than {} new files", kMaxNewFiles);
    while (count > kMaxNewFiles) {
      const auto fullest =
          std::ranges::max_element(new_files, {}, [](const auto& folder) { return folder.second.size(); });
      for (const std::string* path : fullest->second) leave_out(*path, why);
      count -= fullest->second.size();
      new_files.erase(fullest);
    }
  }

  bool delete_expendable_files() {
    base::Strings places = tree_.watcher.ignored_paths();
    // A tracked file that was deleted here would look like the next step's doing.
    for (const std::string& path : tree_.left_out) {
      if (!tree_.tracked.contains(path) && !tree_.pending.contains(path)) places.push_back(path);
    }
    for (const auto& [path, why] : unrecordable_) {
      if (!tree_.tracked.contains(path)) places.push_back(path);
    }
    const base::Strings deleted = delete_largest_files(tree_.disk, places, clearing_);
    for (const std::string& path : deleted)
      deletions_.emplace_back(path, "was deleted, because the disk was full and it is no part of the result");
    clearing_ = std::min(2 * clearing_, kMaxSnapshotBytes);
    return !deleted.empty();
  }

  bool give_up_largest_file() {
    if (by_size_.empty() || by_size_.back().bytes < kSmallestDiskFiller) return false;
    leave_out(by_size_.back().path, "is too large for the space that is left on the disk");
    by_size_.pop_back();
    return true;
  }

  // If this throws, it can be called again.
  Snapshot commit(const std::string& message, const std::string& parent) {
    const Edits edits = store_files();
    Snapshot snapshot{tree_.commit};
    if (!edits.empty()) {
      Trees& trees = tree_.store.trees;
      const std::string files = trees.tree_with(tree_.commit, edits);
      snapshot.commit = files == trees.tree_of(parent)
                            ? parent
                            : trees.commit_tree(files, {parent}, message, std::time(nullptr));
      snapshot.changes = tree_.repository.changes(tree_.commit, snapshot.commit);
    }
    snapshot.skipped = sentences(remarks());
    move_on(snapshot.commit, edits);
    return snapshot;
  }

  Edits store_files() {
    Edits edits;
    for (const auto& [path, sighting] : tree_.pending) {
      if (unrecordable_.contains(path)) continue;
      const auto before = lookup(tree_.tracked, path);
      // A submodule can go as a whole; it sorts before its files, so that is known by now. Any other change
      // to it would need a commit in another repository.
      const auto submodule = submodule_around(path);
      const bool recordable = !submodule || edits.contains(*submodule);
      const auto after = edited_entry(path, sighting, before, recordable);
      if (after == before) continue;
      if (recordable) {
        edits[path] = after;
      } else {
        leave_out(path, "is inside the submodule " + shown(*submodule) + ", which is another repository");
      }
    }
    return edits;
  }

  // What the result should have at a path that an editing step touched.
  std::optional<Entry> edited_entry(const std::string& path, Sighting sighting,
                                    const std::optional<Entry>& before, bool keep_content) {
    // Sighting::gone also stands for a folder, which is what a submodule should be.
    const bool was_submodule = before && before->mode == Mode::submodule;
    if (was_submodule && sighting == Sighting::gone && tree_.disk.status(path)) return before;
    auto file = sighting == Sighting::file ? tree_.disk.read(path) : std::nullopt;
    if (!file) return std::nullopt;
    const Conversion& conversion = tree_.conversion;
    const auto left = tree_.left_by_tools.find(path);
    if (left != tree_.left_by_tools.end() && conversion.identify(path, *file, left->second) == left->second) {
      as_tools_left_them_.insert(path);
      return before;
    }
    return keep_content ? conversion.store(path, std::move(*file), before)
                        : conversion.identify(path, std::move(*file), before);
  }

  // The outermost submodule that `path` is inside, or nothing.
  std::optional<std::string> submodule_around(const std::string& path) const {
    for (std::size_t slash = 0; (slash = path.find('/', slash + 1)) != std::string::npos;) {
      const auto entry = lookup(tree_.tracked, path.substr(0, slash));
      if (entry && entry->mode == Mode::submodule) return path.substr(0, slash);
    }
    return std::nullopt;
  }

  // Work that was left out comes first, since a long list is cut.
  std::vector<Remark> remarks() const {
    std::vector<Remark> all(unrecordable_.begin(), unrecordable_.end());
    for (const auto& [path, sighting] : tree_.pending) {
      if (sighting == Sighting::special)
        all.emplace_back(path, "is not a file, a folder or a link, so git can't hold it");
      if (sighting == Sighting::git_dir)
        all.emplace_back(path, "is git's own name; only the files around it are recorded");
      if (sighting == Sighting::out_of_reach) {
        all.emplace_back(
            path, fmt::format("is more than {} folders deep or {} bytes long, so the result leaves it out",
                              kMaxDepth, kMaxPathBytes));
      }
    }
    all.insert(all.end(), deletions_.begin(), deletions_.end());
    return all;
  }

  void move_on(const std::string& commit, const Edits& edits) {
    tree_.commit = commit;
    for (const auto& [path, entry] : edits) {
      if (entry) {
        tree_.tracked[path] = *entry;
      } else {
        tree_.tracked.erase(path);
      }
    }
    for (const auto& [path, sighting] : tree_.pending) {
      tree_.left_out.erase(path);
      if (!as_tools_left_them_.contains(path)) tree_.left_by_tools.erase(path);
    }
    for (const auto& [path, why] : unrecordable_) tree_.left_out.insert(path);
    tree_.pending.clear();
  }

  WatchedTree& tree_;
  std::vector<SizedPath> by_size_;  // the files to store, the largest last
  std::map<std::string, std::string> unrecordable_;
  std::set<std::string> as_tools_left_them_;
  std::vector<Remark> deletions_;
  std::uint64_t clearing_ = kFirstClearing;
};

}  // namespace

Snapshot record_pending(WatchedTree& tree, const std::string& message, const std::string& parent) {
  return Recording(tree).run(message, parent);
}

}  // namespace bulkhead::clone
