#include "clone/work_tree.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <span>

#include "clone/abandoned_tree.h"
#include "clone/agent_git.h"
#include "clone/expendable.h"
#include "clone/limits.h"
#include "clone/parallel.h"
#include "clone/recorder.h"

namespace bulkhead::clone {
namespace {

// What set-up or a check made is hashed up to this size, so that merely touching it does not record it.
constexpr off_t kFingerprintedBytes = 1 << 20;
constexpr std::size_t kFilesWorthAThread = 2000;

base::Path created(const base::Path& dir) {
  base::make_private_dirs(dir);
  if (!std::filesystem::is_empty(dir)) refuse(shown(dir.native()) + " is already in use");
  std::filesystem::permissions(dir, std::filesystem::perms{0755});
  return dir;
}

}  // namespace

class WorkTree::State : public WatchedTree {
 public:
  State(Repository& repository, const base::Path& dir, const std::string& commit,
        std::optional<base::Owner> owner)
      : WatchedTree(repository, created(dir), commit, owner), dir(std::filesystem::absolute(dir)) {
    write_out(tracked);
    store.loans.put_into(disk, tracked);
    // The watcher never enters this folder, so it can be filled during the first look.
    disk.make_folder(".git");
    in_parallel(2, threads_for(tracked.size(), kFilesWorthAThread),
                [&](std::size_t job) { job == 0 ? give_the_agent_git() : overlook_own_writes(); });
    store.objects.rest();
  }

  Snapshot record(const std::string& message, const std::string& parent) {
    watcher.look(Watcher::Writer::editor, pending);
    Snapshot snapshot = record_pending(*this, message, parent);
    try {
      // `git clean -x` takes lent files along.
      if (store.loans.put_into(disk, tracked)) overlook_own_writes();
    } catch (const std::system_error& error) {
      if (!means_disk_is_full(error)) throw;
    }
    return snapshot;
  }

  void backdate(const base::Strings& paths, std::time_t time) {
    const std::array<timespec, 2> times{{{0, UTIME_OMIT}, {time, 0}}};
    for (const std::string& path : paths) {
      if (const base::Fd file = base::open_beneath(disk.root(), path, O_RDONLY))
        ::futimens(file.get(), times.data());
    }
    if (!paths.empty()) give_the_agent_git();
  }

  base::Strings keep_unrecorded() {
    look_after_tool();
    base::Strings altered;
    for (const auto& [path, sighting] : pending) {
      const auto entry = lookup(tracked, path);
      if (!entry) {
        note_untracked(path, sighting);
      } else if (const auto info = disk.status(path); info && is_too_large(*info)) {
        left_by_tools.erase(path);
        left_out.insert(path);
        altered.push_back(path);
      } else if (entry->mode != Mode::submodule) {
        auto file = disk.read(path);
        left_by_tools[path] =
            file ? std::optional(conversion.store(path, std::move(*file), entry)) : std::nullopt;
        if (left_by_tools[path] == entry) left_by_tools.erase(path);
      }
    }
    pending.clear();
    for (const auto& [path, entry] : left_by_tools) {
      if (tracked.contains(path)) altered.push_back(path);
    }
    std::ranges::sort(altered);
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
      left_by_tools.erase(path);
    };
    for (const auto& [path, entry] : tracked) {
      if (lookup(wanted, path) != entry) want(path);
    }
    for (const auto& [path, entry] : wanted) {
      if (!tracked.contains(path)) want(path);
    }
    for (const std::string& path : left_out) want(path);
    check_out(edits);
    left_out.clear();
    tracked = std::move(wanted);
    commit = target;
    watcher.reconsider();
    overlook_own_writes();
  }

  const base::Path dir;

 private:
  void check_out(const Edits& edits) {
    Entries wanted;
    for (const auto& [path, entry] : edits) {
      if (entry) {
        wanted.emplace(path, *entry);
      } else {
        disk.remove(path);
      }
    }
    write_out(wanted);
  }

  void write_out(const Entries& entries) {
    std::vector<const Entries::value_type*> files;
    for (const auto& item : entries) {
      if (item.second.mode == Mode::submodule) {
        disk.make_folder(item.first);
      } else {
        files.push_back(&item);
      }
    }
    // Each thread has a git and a run of folders to itself, so none waits for another.
    const std::size_t shares = threads_for(files.size(), kFilesWorthAThread);
    in_parallel(shares, shares, [&](std::size_t share) {
      const std::size_t first = files.size() * share / shares;
      const std::size_t end = files.size() * (share + 1) / shares;
      ObjectStore own(store.dir, store.objects.format());
      write_files(share == 0 ? store.objects : own, std::span(files).subspan(first, end - first));
    });
  }

  void write_files(ObjectStore& objects, std::span<const Entries::value_type*> files) {
    base::Strings ids;
    for (const auto* file : files) ids.push_back(file->second.id);
    Disk::Writer writer(disk);
    objects.read_each("blob", ids, [&](std::size_t index, std::optional<Content> blob) {
      const auto& [path, entry] = *files[index];
      if (!blob)
        refuse(shown(path) + " is missing from the repository, or larger than " +
               std::to_string(kMaxFileBytes >> 30) + " GiB");
      writer.write(path, entry.mode, conversion.for_work_tree(path, entry, std::move(*blob)));
    });
  }

  void give_the_agent_git() {
    const bool has_submodules =
        std::ranges::any_of(tracked, [](const auto& item) { return item.second.mode == Mode::submodule; });
    const Entries outermost = has_submodules ? store.trees.list(commit) : Entries();
    AgentGit git{store.objects.format(), commit, KnownRefs::load(store), store.shallow(),
                 has_submodules ? outermost : tracked};
    for (const auto& [path, entry] : git.files) {
      if (entry.regular() && conversion.filter(path) == "lfs") git.filtered.insert(path);
    }
    git.lent = store.loans.paths();
    write_agent_git(disk, git);
  }

  void overlook_own_writes() {
    Sightings own;
    watcher.look(Watcher::Writer::tool, own);
  }

  // Adds up sizes before reading anything, since a zone can make huge sparse files at no cost.
  void look_after_tool() {
    watcher.look(Watcher::Writer::tool, pending);
    std::uint64_t bytes = 0;
    for (const auto& [path, sighting] : pending) {
      // What an editor left there is gone, or is the tool's now.
      left_out.erase(path);
      const auto info = sighting == Sighting::file ? disk.status(path) : std::nullopt;
      const off_t largest_read =
          tracked.contains(path) ? static_cast<off_t>(kMaxFileBytes) : kFingerprintedBytes;
      if (info && info->st_size <= largest_read) bytes += info->st_size;
    }
    if (bytes > kMaxSnapshotBytes) {
      refuse("the step left more than " + std::to_string(kMaxSnapshotBytes >> 30) +
             " GiB of files to compare; list generated files in .gitignore");
    }
  }

  void note_untracked(const std::string& path, Sighting sighting) {
    const auto info = sighting == Sighting::file ? disk.status(path) : std::nullopt;
    if (info && info->st_size <= kFingerprintedBytes) {
      left_by_tools[path] = conversion.identify(path, disk.read(path).value(), std::nullopt);
    } else {
      left_by_tools.erase(path);
    }
  }

  // What would make the tracked files as they were before a tool ran.
  Edits find_repairs() {
    look_after_tool();
    Edits repairs;
    for (const auto& [path, sighting] : pending) {
      auto entry = lookup(tracked, path);
      if (!entry) {
        note_untracked(path, sighting);
        continue;
      }
      if (const auto left = left_by_tools.find(path); left != left_by_tools.end()) entry = left->second;
      if (!disk_has(path, entry)) repairs[path] = entry;
    }
    pending.clear();
    return repairs;
  }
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

void WorkTree::backdate(const base::Strings& paths, std::time_t time) {
  state_->backdate(paths, time);
}

base::Strings WorkTree::keep_unrecorded() {
  return state_->keep_unrecorded();
}

Snapshot WorkTree::record_left_by_tools(const base::Strings& paths, const std::string& message,
                                        const std::string& parent) {
  for (const std::string& path : paths) {
    const auto left = state_->left_by_tools.find(path);
    if (left == state_->left_by_tools.end() || !left->second) continue;
    state_->left_by_tools.erase(left);
    state_->pending[path] = Sighting::file;
  }
  return record_pending(*state_, message, parent);
}

base::Strings WorkTree::undo_tracked_changes() {
  return state_->undo_tracked_changes();
}

std::string WorkTree::leftovers() const {
  return leftovers_of(*state_);
}

void WorkTree::restore(const std::string& commit) {
  state_->restore(commit);
}

}  // namespace bulkhead::clone
