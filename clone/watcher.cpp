#include "clone/watcher.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/crypto.h"
#include "clone/disk.h"
#include "clone/limits.h"
#include "clone/parallel.h"

namespace bulkhead::clone {
namespace {

constexpr const char* kIgnoreFile = ".gitignore";
constexpr std::size_t kItemsWorthAThread = 1000;
// Following a file costs as much as a few looks at it, so only a large tree that stays in use has a feed.
constexpr std::size_t kNamesWorthAFeed = 2000;
constexpr int kLooksBeforeAFeed = 4;

struct stat status_at(int dir, const char* name) {
  struct stat info{};
  base::checked("stat", [&] { return ::fstatat(dir, name, &info, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH); });
  return info;
}

void make_readable(int dir, const char* name, struct stat& info) {
  const mode_t needed = S_ISDIR(info.st_mode) ? S_IRUSR | S_IXUSR : S_ISREG(info.st_mode) ? S_IRUSR : 0;
  if ((info.st_mode & needed) == needed) return;
  const mode_t mode = (info.st_mode | needed | S_IWUSR) & ACCESSPERMS;
  base::checked("make " + shown(name) + " readable",
                [&] { return *name == '\0' ? ::fchmod(dir, mode) : ::fchmodat(dir, name, mode, 0); });
  info = status_at(dir, name);
}

Watcher::Writer writer_at(const std::map<std::int64_t, Watcher::Writer>& turns, std::int64_t time) {
  const auto next = turns.upper_bound(time);
  return next == turns.begin() ? Watcher::Writer::tool : std::prev(next)->second;
}

bool is_tmpfs(int dir) {
  struct statfs info{};
  base::checked("statfs", [&] { return ::fstatfs(dir, &info); });
  return info.f_type == TMPFS_MAGIC;
}

base::Fd nameless_file(int dir) {
  // Where the file system can do this, the folder's own times stay as they are.
  if (base::Fd file{::openat(dir, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600)}) return file;
  const std::string name = base::to_hex(base::random_bytes(16));
  base::Fd file = base::open_beneath(dir, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (!file || ::unlinkat(dir, name.c_str(), 0) != 0) base::throw_errno("create a file in the work tree");
  return file;
}

}  // namespace

// What stat says of a file, to tell whether it changed. A zone can forge mtime, but every write moves ctime.
struct Watcher::Stamp {
  Stamp() = default;
  explicit Stamp(const struct stat& info)
      : changed(nanoseconds(info.st_ctim)),
        modified(nanoseconds(info.st_mtim)),
        inode(info.st_ino),
        size(info.st_size),
        mode(info.st_mode) {}
  bool operator==(const Stamp&) const = default;

  std::int64_t changed = 0;
  std::int64_t modified = 0;
  ino_t inode = 0;
  off_t size = 0;
  mode_t mode = 0;
};

struct Watcher::Item {
  enum class State {
    fresh,                // not examined yet
    watched,              // its changes are reported
    unrecordable,         // a nested .git, or beyond the limits on paths
    ignored,              // made by an editor under an ignore rule; reported if the rule goes
    ignored_tool_output,  // made by set-up or a check; stays unreported if the rule goes
  };

  std::string name;
  State state = State::fresh;
  Stamp stamp;
  std::unique_ptr<Folder> folder;
};

struct Watcher::Folder {
  std::string prefix;  // its path and a slash; empty at the top
  Folder* parent = nullptr;
  Stamp stamp;
  std::vector<Item> items;  // by name
  Stamp rules_stamp;
  IgnoreRules rules;
  std::size_t rule_bytes = 0;
  bool ignored = false;
  bool stale = true;
  bool stale_beneath = false;
  // Set while the feed follows all files here, and has reported none since they matched their stamps.
  std::optional<std::vector<ChangeFeed::Key>> followed;

  base::Fd open(int root) const { return base::open_beneath(root, prefix + ".", O_RDONLY | O_DIRECTORY); }

  bool readable(int root) const {
    const base::Fd dir = open(root);
    return dir && (status_at(dir.get(), "").st_mode & (S_IRUSR | S_IXUSR)) == (S_IRUSR | S_IXUSR);
  }
};

// What a folder inherits during one look.
struct Watcher::Scope {
  Folder* folder = nullptr;
  bool rules_changed = false;
  bool tool_output = false;
};

Watcher::Watcher(int root, const Entries& tracked, const std::set<std::string>& lent)
    : root_(root),
      clock_(nameless_file(root)),
      tracked_(tracked),
      lent_(lent),
      top_(std::make_unique<Folder>()),
      on_tmpfs_(is_tmpfs(root)) {}

Watcher::~Watcher() = default;

void Watcher::look(Writer writer, Sightings& into) {
  writer_ = writer;
  sightings_ = &into;
  turns_[last_look_] = writer;
  const std::int64_t started = now();
  newest_ = 0;
  struct stat top = status_at(root_, "");
  make_readable(root_, "", top);
  if (mark_stale_folders() || reconsider_) {
    // reconsider_ stays true if update throws, so that the next look examines everything again.
    update(*top_, {.rules_changed = std::exchange(reconsider_, true)});
    reconsider_ = false;
  }
  if (on_tmpfs_) compare_contents();
  if (hides_tool_output_) newest_ = std::max(newest_, started);
  outwait_clock_tick();
}

base::Strings Watcher::ignored_paths() const {
  base::Strings paths;
  std::vector<const Folder*> folders{top_.get()};
  for (std::size_t at = 0; at < folders.size(); ++at) {
    for (const Item& item : folders[at]->items) {
      if (item.folder) {
        folders.push_back(item.folder.get());
      } else if (item.state == Item::State::ignored || item.state == Item::State::ignored_tool_output) {
        paths.push_back(folders[at]->prefix + item.name);
      }
    }
  }
  return paths;
}

// Nearly all of a look's time goes here, on one stat for each file that the feed does not vouch for.
bool Watcher::mark_stale_folders() {
  std::vector<Folder*> folders{top_.get()};
  load_ = {};
  for (std::size_t at = 0; at < folders.size(); ++at) {
    load_.names += folders[at]->items.size();
    load_.rule_bytes += folders[at]->rule_bytes;
    for (const Item& item : folders[at]->items) {
      if (item.folder) folders.push_back(item.folder.get());
    }
  }
  if (load_.names >= kNamesWorthAFeed && looks_++ == kLooksBeforeAFeed - 1)
    feed_ = ChangeFeed::open(clock_.get());
  const auto written = feed_ ? feed_->drain() : std::nullopt;
  in_parallel(folders.size(), threads_for(load_.names, kItemsWorthAThread), [&](std::size_t at) {
    Folder& folder = *folders[at];
    folder.stale = folder.stale || !looks_the_same(folder, written);
  });
  for (auto at = folders.rbegin(); *at != top_.get(); ++at) {
    (*at)->parent->stale_beneath |= (*at)->stale || (*at)->stale_beneath;
    // An unreadable folder gets its permissions back when its parent is listed, so the parent is stale too.
    (*at)->parent->stale |= (*at)->stale && !(*at)->readable(root_);
  }
  return top_->stale || top_->stale_beneath;
}

// A folder's own stamp covers every name that came, went or became something else.
bool Watcher::looks_the_same(Folder& folder, const std::optional<ChangeFeed::Keys>& written) const {
  const base::Fd dir = folder.open(root_);
  struct stat info{};
  if (!dir || ::fstat(dir.get(), &info) != 0 || Stamp(info) != folder.stamp) return false;
  const auto was_written = [&](ChangeFeed::Key key) { return written->contains(key); };
  if (folder.followed && written && std::ranges::none_of(*folder.followed, was_written)) return true;

  const bool is_new_to_feed = feed_ && !folder.followed;
  if (is_new_to_feed) folder.followed.emplace();
  const auto has_stamp = [&](const char* name, const Stamp& stamp) {
    if (is_new_to_feed && folder.followed) {
      const auto key = feed_->follow(dir.get(), name);
      // A folder's mark would say nothing of the names in it.
      if (key && !S_ISDIR(stamp.mode)) {
        folder.followed->push_back(*key);
      } else {
        folder.followed.reset();
      }
    }
    return ::fstatat(dir.get(), name, &info, AT_SYMLINK_NOFOLLOW) == 0 && Stamp(info) == stamp;
  };
  if (folder.rules_stamp != Stamp() && !has_stamp(kIgnoreFile, folder.rules_stamp)) return false;
  return std::ranges::all_of(folder.items, [&](const Item& item) {
    const bool out_of_reach = item.state == Item::State::unrecordable && !names_git_dir(item.name);
    const bool reported = out_of_reach || (item.state == Item::State::watched && !item.folder);
    return !reported || has_stamp(item.name.c_str(), item.stamp);
  });
}

void Watcher::update(Folder& folder, const Scope& outer) {
  Scope scope{&folder, outer.rules_changed, outer.tool_output};
  if (folder.stale || scope.rules_changed) {
    relist(folder, scope);
  } else if (!folder.stale_beneath) {
    return;
  }
  for (Item& item : folder.items) {
    if (!item.folder) continue;
    const bool uncovered =
        std::exchange(item.state, Item::State::watched) == Item::State::ignored_tool_output;
    update(*item.folder, {&folder, scope.rules_changed, scope.tool_output || uncovered});
  }
  folder.stale = folder.stale_beneath = false;
}

void Watcher::relist(Folder& folder, Scope& scope) {
  const base::Fd dir = folder.open(root_);
  if (!dir) base::throw_errno("open " + shown(folder.prefix));
  folder.followed.reset();
  folder.stamp = Stamp(status_at(dir.get(), ""));
  base::Strings names = list_names(dir.get());
  std::ranges::sort(names);

  Stamp rules_stamp;
  if (std::ranges::binary_search(names, std::string(kIgnoreFile))) {
    struct stat info = status_at(dir.get(), kIgnoreFile);
    make_readable(dir.get(), kIgnoreFile, info);
    rules_stamp = Stamp(info);
  }
  if (std::exchange(folder.rules_stamp, rules_stamp) != rules_stamp) {
    const std::string text = base::read_beneath(dir.get(), kIgnoreFile, kMaxRuleFileBytes).value_or("");
    folder.rules = IgnoreRules(text);
    load_.rule_bytes += text.size() - std::exchange(folder.rule_bytes, text.size());
    scope.rules_changed = true;
  }
  require_bearable(folder, names.size());
  newest_ = std::max({newest_, folder.stamp.changed, rules_stamp.changed});

  std::vector<Item> items;
  items.reserve(names.size());
  auto old = folder.items.begin();
  const auto forget_until = [&](const std::string* name) {
    for (; old != folder.items.end() && (name == nullptr || old->name < *name); ++old) {
      forget(folder.prefix + old->name, *old);
    }
  };
  for (std::string& name : names) {
    if (folder.prefix.empty() && name == ".git") continue;
    forget_until(&name);
    const bool known = old != folder.items.end() && old->name == name;
    items.push_back(known ? std::move(*old++) : Item{std::move(name)});
  }
  forget_until(nullptr);
  folder.items = std::move(items);
  for (Item& item : folder.items) examine(dir.get(), folder.prefix + item.name, item, scope);
}

// A look runs outside the zones' limits, so it refuses a tree that would take too much time or memory.
void Watcher::require_bearable(const Folder& folder, std::size_t names) {
  load_.names += names - folder.items.size();
  for (const Folder* above = &folder; above != nullptr; above = above->parent) {
    load_.ignore_work += names * above->rule_bytes;
  }
  if (load_.names > kMaxWatchedNames) {
    refuse("the work tree holds more than " + std::to_string(kMaxWatchedNames) +
           " files and folders; list generated ones in .gitignore");
  }
  if (load_.rule_bytes > kMaxRuleBytes || load_.ignore_work > kMaxIgnoreWork) {
    refuse("the .gitignore files are too long to apply to " + shown(folder.prefix + ".") + "; shorten them");
  }
}

// On tmpfs, a write through mmap can leave a file's times unchanged, so only its content shows the change.
void Watcher::compare_contents() {
  std::uint64_t bytes = 0;
  for (const auto& [path, entry] : tracked_) {
    base::Fd file = base::open_beneath(root_, path, O_RDONLY);
    struct stat info{};
    if (!file || ::fstat(file.get(), &info) != 0 || !S_ISREG(info.st_mode) || is_too_large(info)) continue;
    if (bytes + info.st_size > kMaxSnapshotBytes) {
      // There is no time to read it here, so it counts as changed.
      sightings_->try_emplace(path, Sighting::file);
      continue;
    }
    bytes += info.st_size;
    const std::string digest = Content::of_file(std::move(file), info.st_size, path).sha256();
    if (std::exchange(digests_[path], digest) != digest) sightings_->try_emplace(path, Sighting::file);
  }
}

void Watcher::examine(int dir, const std::string& path, Item& item, const Scope& scope) {
  using State = Item::State;
  struct stat info = status_at(dir, item.name.c_str());
  const bool is_folder = S_ISDIR(info.st_mode);
  if (item.state != State::fresh && is_folder != S_ISDIR(item.stamp.mode)) forget(path, item);
  if (item.state != State::fresh && !scope.rules_changed && Stamp(info) == item.stamp) return;

  const bool ignored = lent_.contains(path) || is_ignored_in(*scope.folder, path, is_folder);
  const auto is_tracked = [&] { return is_folder ? holds_beneath(tracked_, path) : tracked_.contains(path); };
  if (ignored && !is_tracked()) {
    if (item.state == State::fresh) {
      item.state = writer_ == Writer::tool || scope.tool_output ? State::ignored_tool_output : State::ignored;
    } else if (item.state != State::ignored) {
      // Newly ignored and untracked, so set-up or a check made it: an editor's file would have been recorded.
      item.state = State::ignored_tool_output;
    }
    hides_tool_output_ |= item.state == State::ignored_tool_output;
    item.stamp = Stamp(info);
    item.folder.reset();
    return;
  }
  if (names_git_dir(item.name) || !path_fits(path)) {
    const Sighting sighting = path_fits(path) ? Sighting::git_dir : Sighting::out_of_reach;
    // A nested .git is reported once. Work that is out of reach is reported whenever it changes.
    const bool changed_out_of_reach = sighting == Sighting::out_of_reach && Stamp(info) != item.stamp;
    if (item.state != State::unrecordable || changed_out_of_reach) (*sightings_)[path] = sighting;
    item.state = State::unrecordable;
    item.stamp = Stamp(info);
    return;
  }

  // Tool output that is no longer ignored has no earlier stamp to compare. Its ctime tells who wrote it last.
  const bool tool_output = scope.tool_output || item.state == State::ignored_tool_output;
  const bool changed = tool_output ? writer_at(turns_, Stamp(info).changed) == Writer::editor
                                   : item.state != State::watched || Stamp(info) != item.stamp;
  make_readable(dir, item.name.c_str(), info);
  item.stamp = Stamp(info);
  newest_ = std::max(newest_, item.stamp.changed);
  if (is_folder) {
    if (!item.folder) item.folder = std::make_unique<Folder>(Folder{path + "/", scope.folder});
    item.folder->ignored = ignored;
    if (item.state != State::ignored_tool_output) item.state = State::watched;
    return;
  }
  item.state = State::watched;
  if (changed)
    (*sightings_)[path] = S_ISREG(info.st_mode) || S_ISLNK(info.st_mode) ? Sighting::file : Sighting::special;
}

void Watcher::forget(const std::string& path, Item& item) {
  if (item.folder) {
    for (Item& inner : item.folder->items) forget(item.folder->prefix + inner.name, inner);
  }
  (*sightings_)[path] = Sighting::gone;
  item = Item{std::move(item.name)};
}

std::int64_t Watcher::now() const {
  base::checked("read the work tree's clock", [&] { return ::futimens(clock_.get(), nullptr); });
  return nanoseconds(status_at(clock_.get(), "").st_ctim);
}

// A write in the same clock tick as the one before it would leave the stamp as it is. So a look ends only
// once the file system's clock has passed every stamp that it took, which it usually has already.
void Watcher::outwait_clock_tick() {
  using namespace std::chrono_literals;
  // Longer than any file system's tick. A stamp that is still ahead then dates from before the clock was set
  // back.
  const auto deadline = std::chrono::steady_clock::now() + 2100ms;
  for (int probes = 0;; ++probes) {
    last_look_ = now();
    if (last_look_ > newest_ || std::chrono::steady_clock::now() > deadline) return;
    if (probes > 0) std::this_thread::sleep_for(250us);
  }
}

}  // namespace bulkhead::clone
