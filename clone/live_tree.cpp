#include "clone/live_tree.h"

#include <fcntl.h>

#include <algorithm>
#include <ctime>

#include "clone/conversion.h"
#include "clone/limits.h"
#include "clone/path_pattern.h"
#include "clone/store.h"

namespace bulkhead::clone {
namespace {

// Of all the changed files together.
constexpr std::uint64_t kMostBytesRead = 256 << 20;
constexpr std::size_t kMostFilesRead = 20'000;

// Finds a step's edits by the times of the files. Unlike a Watcher, it never changes a mode to get in.
class Glance {
 public:
  Glance(Store& store, const base::Path& dir, const AbandonedStep& step)
      : disk_(dir),
        tracked_(store.trees.list(step.commit)),
        conversion_(store.objects, store.trees.list_with_submodules(store.origin.base_commit), store.lfs),
        leftovers_(leftovers_in(step.leftovers)),
        since_ns_(step.since_ns) {
    walk({}, false);
    for (const auto& [path, entry] : tracked_) {
      const auto left = leftovers_.find(path);
      const bool removed_by_tool = left != leftovers_.end() && !left->second;
      if (!seen_.contains(path) && !removed_by_tool && !is_out_of_sight(path)) edits[path] = std::nullopt;
    }
  }

  Edits edits;
  std::set<std::string> left_out;  // a folder's ends with a slash

 private:
  struct Folder {
    std::string prefix;  // its path and a slash; empty at the top
    const Folder* parent = nullptr;
    bool ignored = false;
    IgnoreRules rules;
    std::size_t rule_bytes = 0;  // of its own and those above
  };

  // Each folder is opened from the top, through no link, so one that is swapped for a link is simply missed.
  void walk(Folder folder, bool moved) {
    const base::Fd dir = base::open_beneath(disk_.root(), folder.prefix + ".", O_RDONLY | O_DIRECTORY);
    if (!dir) {
      left_out.insert(folder.prefix);
      return;
    }
    const base::Strings names = list_names(dir.get());
    const std::string rules = base::read_beneath(dir.get(), ".gitignore", kMaxRuleFileBytes).value_or("");
    folder.rules = IgnoreRules(rules);
    folder.rule_bytes += rules.size();
    names_ += names.size();
    ignore_work_ += names.size() * folder.rule_bytes;
    if (names_ > kMaxWatchedNames || folder.rule_bytes > kMaxRuleBytes || ignore_work_ > kMaxIgnoreWork)
      refuse("the work tree is too large to look at");
    for (const std::string& name : names) {
      struct stat info{};
      if (names_git_dir(name) || !path_fits(folder.prefix + name)) continue;
      if (::fstatat(dir.get(), name.c_str(), &info, AT_SYMLINK_NOFOLLOW) == 0) {
        examine(folder, folder.prefix + name, info, moved);
      } else if (errno != ENOENT) {
        left_out.insert(folder.prefix);
      }
    }
  }

  void examine(const Folder& folder, const std::string& path, const struct stat& info, bool moved) {
    const auto entry = lookup(tracked_, path);
    const bool is_folder = S_ISDIR(info.st_mode);
    const bool touched = nanoseconds(info.st_ctim) >= since_ns_;
    const bool ignored = is_ignored_in(folder, path, is_folder);
    if (is_folder && entry && entry->mode == Mode::submodule) {
      seen_.insert(path);
    } else if (is_folder) {
      // The files of a moved folder keep their times. A move sets a folder's ctime alone.
      const bool was_moved = touched && nanoseconds(info.st_ctim) != nanoseconds(info.st_mtim);
      if (!ignored || holds_beneath(tracked_, path))
        walk({.prefix = path + "/", .parent = &folder, .ignored = ignored, .rule_bytes = folder.rule_bytes},
             moved || was_moved);
    } else if ((S_ISREG(info.st_mode) || S_ISLNK(info.st_mode)) && (entry || !ignored)) {
      seen_.insert(path);
      if ((touched || moved) && !take_file(path, info, entry)) left_out.insert(path);
    }
  }

  bool take_file(const std::string& path, const struct stat& info, const std::optional<Entry>& before) {
    if (std::cmp_greater(info.st_size, kMaxHeldBytes) || bytes_ > kMostBytesRead || ++files_ > kMostFilesRead)
      return false;
    try {
      auto file = disk_.read(path);
      if (!file || !file->bytes.held()) return false;
      bytes_ += file->bytes.size();
      const Entry after = conversion_.store(path, std::move(*file), before);
      const auto left = leftovers_.find(path);
      if (after != before && (left == leftovers_.end() || left->second != after)) edits[path] = after;
      return true;
    } catch (const std::runtime_error&) {
      return false;  // it changed while it was being read
    }
  }

  bool is_out_of_sight(const std::string& path) const {
    for (std::size_t slash = 0; (slash = path.find('/', slash + 1)) != std::string::npos;) {
      if (left_out.contains(path.substr(0, slash + 1))) return true;
    }
    return left_out.contains("");
  }

  Disk disk_;
  Entries tracked_;
  Conversion conversion_;
  Edits leftovers_;
  std::int64_t since_ns_;
  std::set<std::string> seen_;
  std::size_t names_ = 0;
  std::size_t files_ = 0;
  std::uint64_t ignore_work_ = 0;
  std::uint64_t bytes_ = 0;
};

}  // namespace

LiveTree::LiveTree(const base::Path& repository_dir, const base::Path& dir, const AbandonedStep& step,
                   const std::string& unseen)
    : started_from_(step.commit) {
  const auto lender = Store::load(repository_dir);
  init_git_dir(scratch_.path(), lender->objects.format());
  base::write_file(scratch_.path() / "objects/info/alternates", (lender->dir / "objects").string() + "\n");
  auto store = std::make_unique<Store>(scratch_.path(), lender->objects.format());
  store->origin = lender->origin;

  Glance glance(*store, dir, step);
  glance.edits.erase(unseen);
  for (const std::string& path : glance.left_out) left_out_.push_back(path.empty() ? "." : path);
  commit_ = glance.edits.empty()
                ? step.commit
                : store->trees.commit_tree(store->trees.tree_with(step.commit, glance.edits), {step.commit},
                                           "A turn in progress", std::time(nullptr));
  repository_ = std::make_unique<Repository>(std::move(store));
}

}  // namespace bulkhead::clone
