#include "clone/abandoned_tree.h"

#include <algorithm>
#include <chrono>
#include <system_error>
#include <thread>

#include "clone/recorder.h"

namespace bulkhead::clone {
namespace {

// The top's is the empty path.
std::string folder_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "" : path.substr(0, slash);
}

std::string last_name_of(const std::string& path) {
  return path.substr(path.rfind('/') + 1);
}

// The zone dies with its controller, but may write for a moment longer.
void look_until_still(WatchedTree& tree) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 10s;
  for (bool first = true;; first = false) {
    Sightings news;
    bool still = false;
    try {
      tree.watcher.look(Watcher::Writer::editor, news);
      still = !first && news.empty();
    } catch (const std::system_error& error) {
      const int code = error.code().value();
      const bool changed_under_us = code == ENOENT || code == ENOTDIR || code == ELOOP;
      if (!changed_under_us) throw;
    }
    if (still) return;
    for (const auto& [path, sighting] : news) tree.pending[path] = sighting;
    if (std::chrono::steady_clock::now() > deadline)
      refuse("something still writes to the work tree of the interrupted step; end it, then try again");
    std::this_thread::sleep_for(50ms);
  }
}

// Tells the step's changes from older ones. Any change to a file moves its ctime, and a name that comes or
// goes moves its folder's. But the files in a folder that was moved keep their times.
class StepChanges {
 public:
  StepChanges(const WatchedTree& tree, std::int64_t since_ns, bool top_changed)
      : tree_(tree), since_ns_(since_ns), top_changed_(top_changed) {
    find_moved_folders();
  }

  bool include(const std::string& path, Sighting sighting) const {
    if (moved_files_.contains(path)) return true;
    for (std::string folder = folder_of(path); !folder.empty(); folder = folder_of(folder)) {
      if (moved_folders_.contains(folder)) return true;
    }
    // Such a path may be too long to look at.
    std::string nearest = sighting == Sighting::out_of_reach ? folder_of(path) : path;
    while (!nearest.empty() && !tree_.disk.status(nearest)) nearest = folder_of(nearest);
    return touched(nearest);
  }

 private:
  bool touched(const std::string& path) const {
    if (path.empty()) return top_changed_;
    const auto info = tree_.disk.status(path);
    return info && nanoseconds(info->st_ctim) >= since_ns_;
  }

  // The innermost folder around `path` whose times allow that it was moved there, or the empty path.
  std::string possibly_moved_around(const std::string& path) {
    const std::string folder = folder_of(path);
    if (folder.empty()) return "";
    if (const auto known = suspects_.find(folder); known != suspects_.end()) return known->second;
    const std::string outer = possibly_moved_around(folder);
    if (!touched(folder) || !touched(folder_of(folder))) return suspects_[folder] = outer;
    // A change to the names in a folder sets both of its times. A move sets only its ctime.
    const struct stat info = tree_.disk.status(folder).value();
    if (nanoseconds(info.st_ctim) != nanoseconds(info.st_mtim)) moved_folders_.insert(folder);
    return suspects_[folder] = folder;
  }

  // A folder that was moved and then edited has the times of one that was only edited. It gives itself away
  // by holding an untouched file that is missing from its tracked place.
  void find_moved_folders() {
    base::Strings strays;
    std::multimap<std::string, Entry> missing;  // by name
    for (const auto& [path, sighting] : tree_.pending) {
      const auto entry = lookup(tree_.tracked, path);
      const bool stray = sighting == Sighting::file && !possibly_moved_around(path).empty() &&
                         !touched(path) && !tree_.disk_has(path, entry);
      if (stray) strays.push_back(path);
      if (entry && (stray || sighting == Sighting::gone)) missing.emplace(last_name_of(path), *entry);
    }
    for (const std::string& path : strays) {
      const auto [first, last] = missing.equal_range(last_name_of(path));
      if (first == last || is_too_large(tree_.disk.status(path).value())) continue;
      FileContent file = tree_.disk.read(path).value();
      // Empty files of one name, such as __init__.py, are everywhere, so one says nothing of its folder.
      const bool telling = file.bytes.size() > 0;
      const Entry found = tree_.conversion.identify(path, std::move(file), std::nullopt);
      if (std::none_of(first, last, [&](const auto& other) { return other.second == found; })) continue;
      moved_files_.insert(path);
      if (telling) moved_folders_.insert(possibly_moved_around(path));
    }
  }

  const WatchedTree& tree_;
  std::int64_t since_ns_;
  bool top_changed_;
  std::map<std::string, std::string> suspects_;  // what possibly_moved_around gives, by folder
  std::set<std::string> moved_folders_;
  std::set<std::string> moved_files_;
};

}  // namespace

// Three fields for each path, each ended by a NUL: the path, its mode, and its blob, which is empty if it is
// gone.
Edits leftovers_in(std::string_view text) {
  const auto fields = base::split(text, '\0');
  Edits edits;
  for (std::size_t at = 0; at + 3 < fields.size(); at += 3) {
    const auto mode = static_cast<Mode>(base::parse_number<unsigned>(fields[at + 1]).value_or(0));
    edits[std::string(fields[at])] =
        fields[at + 2].empty() ? std::nullopt : std::optional(Entry{mode, std::string(fields[at + 2])});
  }
  return edits;
}

std::string leftovers_of(const WatchedTree& tree) {
  std::string text;
  for (const auto& [path, left] : tree.left_by_tools) {
    const Entry entry = left.value_or(Entry());
    for (const std::string& field : {path, std::to_string(static_cast<unsigned>(entry.mode)), entry.id})
      text.append(field).push_back('\0');
  }
  return text;
}

Snapshot record_abandoned_tree(Repository& repository, const base::Path& dir, const AbandonedStep& step,
                               const std::string& message) {
  const auto top_status = [&] {
    struct stat info{};
    base::checked("look at " + dir.string(), [&] { return ::lstat(dir.c_str(), &info); });
    return info;
  };
  if ((top_status().st_mode & S_IRWXU) != S_IRWXU)
    permissions(dir, std::filesystem::perms::owner_all, std::filesystem::perm_options::add);
  WatchedTree tree(repository, dir, step.commit, std::nullopt);
  tree.left_by_tools = leftovers_in(step.leftovers);
  look_until_still(tree);
  // A first look reports all that is there, and nothing that is not.
  for (const auto& [path, entry] : tree.tracked) {
    const auto left = tree.left_by_tools.find(path);
    if (left == tree.left_by_tools.end() || left->second) tree.pending.try_emplace(path, Sighting::gone);
  }
  const StepChanges changes(tree, step.since_ns, nanoseconds(top_status().st_ctim) >= step.since_ns);
  std::erase_if(tree.pending, [&](const auto& item) { return !changes.include(item.first, item.second); });
  return record_pending(tree, message, step.parent.empty() ? step.commit : step.parent);
}

}  // namespace bulkhead::clone
