#include "runner/engine/setup/reads.h"

#include <fcntl.h>
#include <sys/inotify.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <ranges>

namespace bulkhead::runner {
namespace {

// Watches are counted for each user, whose editor needs some too.
constexpr std::size_t kMostWatches = 30'000;
constexpr std::size_t kMostFilesSeen = 1'000'000;
constexpr std::uint32_t kUses = IN_OPEN | IN_ACCESS | IN_ATTRIB | IN_MODIFY | IN_DELETE | IN_MOVE;

}  // namespace

void Reads::add(const Reads& more) {
  files.insert(more.files.begin(), more.files.end());
  folders.insert(more.folders.begin(), more.folders.end());
}

bool Reads::listed_above(std::string_view folder) const {
  if (folder.empty()) return false;
  folder.remove_suffix(1);
  return folders.contains(std::string(folder.substr(0, folder.rfind('/') + 1)));
}

bool Reads::altered_by(const std::vector<clone::Change>& changes, clone::Repository& repository,
                       const std::string& from, const std::string& to) const {
  return std::ranges::any_of(changes, [&](const clone::Change& change) {
    const std::string& path = change.path;
    if (files.contains(path)) return true;
    if (change.kind == clone::Change::Kind::modified) return false;
    if (path.ends_with("/__init__.py") && listed_above(path.substr(0, path.rfind('/') + 1))) return true;
    const std::string& without = change.kind == clone::Change::Kind::added ? from : to;
    for (std::size_t start = 0;;) {
      const std::size_t end = path.find('/', start);
      if (folders.contains(path.substr(0, start)) && !repository.has(without, path.substr(0, end)))
        return true;
      if (end == std::string::npos) return false;
      start = end + 1;
    }
  });
}

ReadWatch::ReadWatch(const base::Path& tree, const base::Strings& folders)
    : events_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
  if (!events_ || folders.size() > kMostWatches) return;
  const base::Fd top = base::open_file(tree, O_PATH | O_DIRECTORY);
  reads_.complete = true;
  for (const std::string& folder : folders) {
    const base::Fd dir = base::open_beneath(top.get(), folder + ".", O_PATH | O_DIRECTORY);
    const int watch = dir ? ::inotify_add_watch(events_.get(), base::name_of(dir.get()).c_str(), kUses) : -1;
    if (watch < 0) reads_.complete = false;
    watched_[watch] = folder;
  }
  // The kernel's queue is short, and a compiler opens its headers again and again.
  base::AnyReadable either;
  either.add(events_.get());
  either.add(running_.read.get());
  taker_ = std::thread([this, either = std::move(either)] {
    while (base::readable(either.get(), -1) && !base::readable(running_.read.get())) take_events();
  });
}

ReadWatch::~ReadWatch() {
  stop();
}

void ReadWatch::stop() {
  if (!taker_.joinable()) return;
  // Closing would not do: a program that is just being started holds a copy of this end.
  std::ignore = ::write(running_.write.get(), "", 1);
  taker_.join();
}

Reads ReadWatch::finish() {
  stop();
  take_events();
  return std::move(reads_);
}

void ReadWatch::take_events() {
  std::array<char, 64 << 10> buffer;
  for (ssize_t size = 0; (size = ::read(events_.get(), buffer.data(), buffer.size())) > 0;) {
    inotify_event event{};
    for (const char* at = buffer.data(); at < buffer.data() + size; at += sizeof event + event.len) {
      std::memcpy(&event, at, sizeof event);
      const auto folder = watched_.find(event.wd);
      const bool of_folder = (event.mask & IN_ISDIR) != 0;
      const std::string name = event.len == 0 ? "" : at + sizeof event;
      // A folder that is moved takes its files along, and nothing is said of them.
      const bool moved_away =
          of_folder && (event.mask & IN_MOVED_FROM) != 0 && folder != watched_.end() &&
          std::ranges::count(watched_ | std::views::values, folder->second + name + "/") > 0;
      if (folder == watched_.end() || moved_away || reads_.files.size() >= kMostFilesSeen) {
        reads_.complete = false;
      } else if (!of_folder && !name.empty()) {
        reads_.files.insert(folder->second + name);
      } else if (name.empty() && (event.mask & IN_ACCESS) != 0) {
        reads_.folders.insert(folder->second);
      }
    }
  }
}

}  // namespace bulkhead::runner
