#include "clone/work_tree.h"

#include <algorithm>
#include <ctime>

#include "clone/agent_git.h"
#include "clone/conversion.h"
#include "clone/limits.h"
#include "clone/store.h"
#include "clone/watcher.h"

namespace bulkhead::clone {
namespace {

// What set-up or a check made is hashed up to this size, so that merely touching it does not record it.
constexpr off_t kFingerprintedBytes = 1 << 20;

base::Path created(const base::Path& dir) {
  base::make_private_dirs(dir);
  if (!std::filesystem::is_empty(dir)) refuse(shown(dir.native()) + " is already in use");
  std::filesystem::permissions(dir, std::filesystem::perms{0755});
  return dir;
}

}  // namespace

class WorkTree::State {
 public:
  State(Repository& repository, const base::Path& dir, const std::string& commit,
        std::optional<base::Owner> owner)
      : dir(std::filesystem::absolute(dir)),
        commit(commit),
        repository(repository),
        store(*repository.store_),
        tracked_(store.trees.list_with_submodules(commit)),
        conversion_(baseline_conversion()),
        disk_(created(dir), owner),
        watcher_(disk_.root(), tracked_) {
    write_out(tracked_);
    give_the_agent_git();
    store.objects.rest();
    overlook_own_writes();
  }

  Snapshot record(const std::string& message, const std::string& parent) {
    watcher_.look(Watcher::Writer::editor, pending_);
    require_recordable_size();
    Snapshot snapshot;
    Edits edits;
    for (const auto& [path, sighting] : pending_) {
      if (sighting == Sighting::special)
        snapshot.skipped.push_back(shown(path) + " is not a file, a folder or a link, so git can't hold it");
      if (sighting == Sighting::git_dir)
        snapshot.skipped.push_back(shown(path) + " is git's own name; only the files around it are recorded");
      const auto before = lookup(tracked_, path);
      const auto after = edited_entry(path, sighting, before);
      if (after != before) edits[path] = after;
    }
    require_whole_submodules(edits);
    if (!edits.empty()) {
      const std::string previous = commit;
      const std::string tree = store.trees.tree_with(previous, edits);
      commit = tree == store.trees.tree_of(parent)
                   ? parent
                   : store.trees.commit_tree(tree, {parent}, message, std::time(nullptr));
      snapshot.changes = repository.changes(previous, commit);
      track(edits);
    }
    pending_.clear();
    snapshot.commit = commit;
    return snapshot;
  }

  base::Strings keep_unrecorded() {
    look_after_tool();
    for (const auto& [path, sighting] : pending_) {
      const auto entry = lookup(tracked_, path);
      if (!entry) {
        note_untracked(path, sighting);
      } else if (entry->mode != Mode::submodule) {
        auto file = disk_.read(path);
        left_by_tools_[path] =
            file ? std::optional(conversion_.store(path, std::move(*file), entry)) : std::nullopt;
        if (left_by_tools_[path] == entry) left_by_tools_.erase(path);
      }
    }
    pending_.clear();
    base::Strings altered;
    for (const auto& [path, entry] : left_by_tools_) {
      if (tracked_.contains(path)) altered.push_back(path);
    }
    return altered;
  }

  base::Strings undo_tracked_changes() {
    const Edits repairs = find_repairs();
    base::Strings paths;
    for (const auto& [path, entry] : repairs) paths.push_back(path);
    if (!repairs.empty()) {
      check_out(repairs);
      overlook_own_writes();
    }
    return paths;
  }

  void restore(const std::string& target) {
    Entries wanted = store.trees.list_with_submodules(target);
    Edits edits = find_repairs();
    const auto want = [&](const std::string& path) {
      edits[path] = lookup(wanted, path);
      left_by_tools_.erase(path);
    };
    for (const auto& [path, entry] : tracked_) {
      if (lookup(wanted, path) != entry) want(path);
    }
    for (const auto& [path, entry] : wanted) {
      if (!tracked_.contains(path)) want(path);
    }
    check_out(edits);
    tracked_ = std::move(wanted);
    commit = target;
    watcher_.reconsider();
    overlook_own_writes();
  }

  const base::Path dir;
  std::string commit;
  Repository& repository;
  Store& store;

 private:
  Conversion baseline_conversion() const {
    const std::string& baseline = repository.base_commit();
    if (commit == baseline) return {store.objects, tracked_, store.lfs};
    return {store.objects, store.trees.list_with_submodules(baseline), store.lfs};
  }

  void check_out(const Edits& edits) {
    Entries wanted;
    for (const auto& [path, entry] : edits) {
      if (entry) {
        wanted.emplace(path, *entry);
      } else {
        disk_.remove(path);
      }
    }
    write_out(wanted);
  }

  void write_out(const Entries& entries) {
    std::vector<const Entries::value_type*> files;
    base::Strings ids;
    for (const auto& item : entries) {
      if (item.second.mode == Mode::submodule) {
        disk_.make_folder(item.first);
      } else {
        files.push_back(&item);
        ids.push_back(item.second.id);
      }
    }
    Disk::Writer writer(disk_);
    store.objects.read_each("blob", ids, [&](std::size_t index, std::optional<std::string> blob) {
      const auto& [path, entry] = *files[index];
      if (!blob)
        refuse(shown(path) + " is missing from the repository, or larger than " +
               std::to_string(kMaxFileBytes >> 30) + " GiB");
      writer.write(path, entry.mode, conversion_.for_work_tree(path, entry, std::move(*blob)));
    });
  }

  void give_the_agent_git() {
    const std::string& branch = store.origin.branch;
    const bool has_submodules =
        std::ranges::any_of(tracked_, [](const auto& item) { return item.second.mode == Mode::submodule; });
    const Entries outermost = has_submodules ? store.trees.list(commit) : Entries();
    AgentGit git{store.objects.format(), commit, branch.empty() ? "main" : branch, store.shallow(),
                 has_submodules ? outermost : tracked_};
    for (const auto& [path, entry] : git.files) {
      if (entry.regular() && conversion_.filter(path) == "lfs") git.filtered.insert(path);
    }
    write_agent_git(disk_, git);
  }

  void overlook_own_writes() {
    Sightings own;
    watcher_.look(Watcher::Writer::tool, own);
  }

  // Adds up sizes before reading anything, since a zone can make huge sparse files at no cost.
  void look_after_tool() {
    watcher_.look(Watcher::Writer::tool, pending_);
    std::uint64_t bytes = 0;
    for (const auto& [path, sighting] : pending_) {
      const auto info = sighting == Sighting::file ? disk_.status(path) : std::nullopt;
      const off_t largest_read =
          tracked_.contains(path) ? static_cast<off_t>(kMaxFileBytes) : kFingerprintedBytes;
      if (info && info->st_size <= largest_read) bytes += info->st_size;
    }
    if (bytes > kMaxSnapshotBytes) {
      refuse("the step left more than " + std::to_string(kMaxSnapshotBytes >> 30) +
             " GiB of files to compare; list generated files in .gitignore");
    }
  }

  void require_recordable_size() const {
    std::uint64_t bytes = 0;
    for (const auto& [path, sighting] : pending_) {
      if (sighting == Sighting::out_of_reach) {
        refuse(shown(path) + " can't be recorded: it is more than " + std::to_string(kMaxDepth) +
               " folders deep or " + std::to_string(kMaxPathBytes) + " bytes long");
      }
      if (const auto info = sighting == Sighting::file ? disk_.status(path) : std::nullopt) {
        // A single file beyond its own limit is refused by name when it is read.
        bytes += std::min<std::uint64_t>(info->st_size, kMaxFileBytes);
      }
    }
    if (bytes > kMaxSnapshotBytes || pending_.size() > kMaxEntries) {
      refuse("the step changed more than the " + std::to_string(kMaxSnapshotBytes >> 30) + " GiB or " +
             std::to_string(kMaxEntries) + " files that can be recorded; list generated files in .gitignore");
    }
  }

  // What the result should have at a path that an editing step touched.
  std::optional<Entry> edited_entry(const std::string& path, Sighting sighting,
                                    const std::optional<Entry>& before) {
    // Sighting::gone also stands for a folder, which is what a submodule should be.
    const bool was_submodule = before && before->mode == Mode::submodule;
    if (was_submodule && sighting == Sighting::gone && disk_.status(path)) return before;
    auto file = sighting == Sighting::file ? disk_.read(path) : std::nullopt;
    if (const auto left = left_by_tools_.find(path); left != left_by_tools_.end()) {
      if (file && conversion_.identify(path, *file, left->second) == left->second) return before;
      left_by_tools_.erase(left);
    }
    if (!file) return std::nullopt;
    return conversion_.store(path, std::move(*file), before);
  }

  // The outermost submodule that `path` is inside, or nothing.
  std::optional<std::string> submodule_around(const std::string& path) const {
    for (std::size_t slash = 0; (slash = path.find('/', slash + 1)) != std::string::npos;) {
      const auto entry = lookup(tracked_, path.substr(0, slash));
      if (entry && entry->mode == Mode::submodule) return path.substr(0, slash);
    }
    return std::nullopt;
  }

  // A submodule can go as a whole. Any other change to it would need a commit in another repository.
  void require_whole_submodules(const Edits& edits) const {
    for (const auto& [path, entry] : edits) {
      const auto submodule = submodule_around(path);
      if (submodule && !edits.contains(*submodule)) {
        refuse("the step changed " + shown(path) + " inside the submodule " + shown(*submodule) +
               ", which the result can't hold; run bulkhead in the submodule itself");
      }
    }
  }

  void track(const Edits& edits) {
    for (const auto& [path, entry] : edits) {
      if (entry) {
        tracked_[path] = *entry;
      } else {
        tracked_.erase(path);
      }
    }
  }

  void note_untracked(const std::string& path, Sighting sighting) {
    const auto info = sighting == Sighting::file ? disk_.status(path) : std::nullopt;
    if (info && info->st_size <= kFingerprintedBytes) {
      left_by_tools_[path] = conversion_.identify(path, disk_.read(path).value(), std::nullopt);
    } else {
      left_by_tools_.erase(path);
    }
  }

  bool disk_has(const std::string& path, const std::optional<Entry>& entry) const {
    const auto info = disk_.status(path);
    if (!info || !entry) return !info && !entry;
    if (entry->mode == Mode::submodule) return S_ISDIR(info->st_mode);
    auto file = std::cmp_greater(info->st_size, kMaxFileBytes) ? std::nullopt : disk_.read(path);
    return file && conversion_.identify(path, std::move(*file), entry) == entry;
  }

  // What would make the tracked files as they were before a tool ran.
  Edits find_repairs() {
    look_after_tool();
    Edits repairs;
    for (const auto& [path, sighting] : pending_) {
      auto entry = lookup(tracked_, path);
      if (!entry) {
        note_untracked(path, sighting);
        continue;
      }
      if (const auto left = left_by_tools_.find(path); left != left_by_tools_.end()) entry = left->second;
      if (!disk_has(path, entry)) repairs[path] = entry;
    }
    pending_.clear();
    return repairs;
  }

  Entries tracked_;  // the commit's files, its submodules and theirs
  Conversion conversion_;
  Disk disk_;
  Watcher watcher_;
  // Changes seen and not yet dealt with. A refused snapshot leaves them here, so that none is forgotten.
  Sightings pending_;
  // Where set-up or a check made the disk differ from the commit, and what it left there.
  Edits left_by_tools_;
};

WorkTree::WorkTree(Repository& repository, const base::Path& dir, const std::string& commit,
                   std::optional<base::Owner> owner)
    : state_(std::make_unique<State>(repository, dir, commit, owner)) {}

WorkTree::~WorkTree() = default;

const base::Path& WorkTree::dir() const {
  return state_->dir;
}

const std::string& WorkTree::commit() const {
  return state_->commit;
}

std::vector<zones::Mount> WorkTree::mounts() const {
  return {{state_->store.dir / "objects", borrowed_objects_dir()}};
}

Snapshot WorkTree::record(const std::string& message, const std::string& parent) {
  return state_->record(message, parent.empty() ? std::string(commit()) : parent);
}

base::Strings WorkTree::keep_unrecorded() {
  return state_->keep_unrecorded();
}

base::Strings WorkTree::undo_tracked_changes() {
  return state_->undo_tracked_changes();
}

void WorkTree::restore(const std::string& commit) {
  state_->restore(commit);
}

}  // namespace bulkhead::clone
