#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_set>

#include "base/fd.h"

namespace bulkhead::clone {

// Has the kernel say which files were written to, so that the rest need no stat.
//
// It is fanotify with a mark on each file. A watch on a folder would miss a write through a hard link in
// another, and inotify's watches come out of a budget that the user's editors and the steps need.
class ChangeFeed {
 public:
  // Stands for a file. Two may share one, which only costs a second look.
  using Key = std::uint64_t;
  using Keys = std::unordered_set<Key>;

  // Nothing where the kernel or the file system can't be relied on. `probe` is a file there that may be
  // touched.
  static std::unique_ptr<ChangeFeed> open(int probe);
  explicit ChangeFeed(base::Fd group) : group_(std::move(group)) {}

  // Reports the file from now on; nothing if it can't. A link is not followed. Threads may share this.
  std::optional<Key> follow(int dir, const char* name);
  // The files that may have changed since the last call; nothing if there were too many to tell.
  std::optional<Keys> drain();

 private:
  base::Fd group_;
  std::atomic<bool> exhausted_ = false;
};

}  // namespace bulkhead::clone
