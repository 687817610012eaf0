#include "base/held_folder.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>

namespace bulkhead::base {
namespace {

// Unlike a TempDir's name, so that a folder which nobody locks is never taken for an abandoned one.
constexpr std::string_view kPrefix = "bulkhead-held-";
constexpr std::string_view kRandomPart = "XXXXXX";

Fd open_folder(const Path& path) {
  return Fd(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

bool is_ours(const Fd& folder) {
  struct stat info{};
  return ::fstat(folder.get(), &info) == 0 && info.st_uid == ::geteuid();
}

}  // namespace

HeldFolder::HeldFolder(const Path& parent) {
  // A sweep may remove the new folder before it is locked. Then another is made.
  for (bool held = false; !held;) {
    std::string pattern = (parent / kPrefix).string().append(kRandomPart);
    if (::mkdtemp(pattern.data()) == nullptr) throw_errno("create a folder in " + parent.string());
    path_ = pattern;
    lock_ = open_folder(path_);
    if (!lock_ && errno != ENOENT) throw_errno("open " + pattern);
    // Where a file system has no locks this fails, but so does a sweep's attempt.
    ::flock(lock_.get(), LOCK_EX);
    held = exists(path_);
  }
}

HeldFolder::~HeldFolder() {
  try {
    remove_tree(path_);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bulkhead: could not remove %s (%s); `bulkhead gc` will try again\n", path_.c_str(),
                 error.what());
  }
}

std::vector<Path> remove_abandoned_folders(const Path& parent, bool dry_run) {
  std::vector<Path> abandoned;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator(parent, missing)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(kPrefix) || name.size() != kPrefix.size() + kRandomPart.size()) continue;
    const Fd folder = open_folder(entry.path());
    if (!folder || !is_ours(folder) || ::flock(folder.get(), LOCK_EX | LOCK_NB) != 0) continue;
    if (!dry_run) remove_tree(entry.path());
    abandoned.push_back(entry.path());
  }
  return abandoned;
}

}  // namespace bulkhead::base
