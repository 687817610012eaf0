#include "clone/expendable.h"

#include <fcntl.h>

#include <algorithm>
#include <set>

namespace bulkhead::clone {
namespace {

constexpr std::size_t kMostDeletedAtOnce = 10'000;

void find_largest(int root, const std::string& path, std::set<SizedPath>& largest) {
  const base::Fd handle = path_fits(path) ? base::open_beneath(root, path, O_PATH | O_NOFOLLOW) : base::Fd();
  struct stat info{};
  if (!handle || ::fstat(handle.get(), &info) != 0) return;
  // A folder such as .venv ignores itself. Without that rule, the rest of it would join the result.
  const bool holds_rules = ("/" + path).ends_with("/.gitignore");
  if (S_ISREG(info.st_mode) && info.st_blocks > 0 && !holds_rules) {
    largest.insert({static_cast<std::uint64_t>(info.st_blocks) * S_BLKSIZE, path});
    if (largest.size() > kMostDeletedAtOnce) largest.erase(largest.begin());
  }
  if (!S_ISDIR(info.st_mode)) return;
  base::Strings names;
  if (const base::Fd dir = base::open_beneath(root, path, O_RDONLY | O_DIRECTORY))
    names = list_names(dir.get());
  for (const std::string& name : names) find_largest(root, path + "/" + name, largest);
}

}  // namespace

base::Strings take_largest_beyond(std::vector<SizedPath>& files, std::uint64_t total) {
  std::ranges::sort(files);
  std::uint64_t bytes = 0;
  for (const SizedPath& file : files) bytes += file.bytes;
  base::Strings taken;
  for (; bytes > total; files.pop_back()) {
    bytes -= files.back().bytes;
    taken.push_back(std::move(files.back().path));
  }
  return taken;
}

bool means_disk_is_full(const std::system_error& error) {
  return error.code().value() == ENOSPC || error.code().value() == EDQUOT;
}

base::Strings delete_largest_files(Disk& disk, const base::Strings& places, std::uint64_t bytes) {
  std::set<SizedPath> largest;
  for (const std::string& place : places) find_largest(disk.root(), place, largest);
  base::Strings deleted;
  std::uint64_t freed = 0;
  for (auto file = largest.rbegin(); file != largest.rend() && freed < bytes; ++file) {
    disk.remove(file->path);
    freed += file->bytes;
    deleted.push_back(file->path);
  }
  return deleted;
}

}  // namespace bulkhead::clone
