#include "zones/native/disk_meter.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <memory>
#include <set>
#include <tuple>

#include "zones/kernel/process_table.h"

namespace bulkhead::zones {
namespace {

constexpr int kDeepestFolder = 256;
constexpr std::uint64_t kStatBlock = 512;
// Even an empty file counts as this much, or a zone could use up the file system's inodes.
constexpr std::uint64_t kSmallestFile = 4096;

using Listing = std::unique_ptr<DIR, int (*)(DIR*)>;

Listing list_folder(int dir, const std::string& name) {
  base::Fd folder = base::open_beneath(dir, name, O_RDONLY | O_DIRECTORY);
  return {folder ? ::fdopendir(folder.release()) : nullptr, ::closedir};
}

// Reads only names and sizes, through no symbolic link, so the zone may go on changing the tree.
class Growth {
 public:
  explicit Growth(timespec since) : since_(since) {}

  void add_folder(int dir, const std::string& name, int depth) {
    const Listing listing = list_folder(dir, name);
    if (!listing || depth > kDeepestFolder) {
      // A folder that has merely vanished hides nothing. One that is too deep, or can't be opened, may.
      if (listing || errno == EACCES || errno == EMFILE) complete = false;
      return;
    }
    const int folder = ::dirfd(listing.get());
    while (const dirent* entry = ::readdir(listing.get())) {
      const std::string_view child = entry->d_name;
      if (child == "." || child == "..") continue;
      struct stat info{};
      if (::fstatat(folder, entry->d_name, &info, AT_SYMLINK_NOFOLLOW) != 0) {
        if (errno == EACCES) complete = false;
        continue;
      }
      add(info);
      if (S_ISDIR(info.st_mode)) add_folder(folder, entry->d_name, depth + 1);
    }
  }

  void add_deleted_files(int proc, dev_t device) {
    for (const auto& process : list_processes(proc)) {
      const Listing listing = list_folder(proc, std::to_string(process.pid) + "/fd");
      while (const dirent* entry = listing ? ::readdir(listing.get()) : nullptr) {
        struct stat info{};
        const bool open = ::fstatat(::dirfd(listing.get()), entry->d_name, &info, 0) == 0;
        if (open && info.st_nlink == 0 && info.st_dev == device) add(info);
      }
    }
  }

  std::uint64_t bytes = 0;
  bool complete = true;

 private:
  void add(const struct stat& info) {
    if (std::tie(info.st_ctim.tv_sec, info.st_ctim.tv_nsec) < std::tie(since_.tv_sec, since_.tv_nsec)) return;
    if (info.st_nlink == 1 || counted_.insert(info.st_ino).second)
      bytes += std::max(info.st_blocks * kStatBlock, kSmallestFile);
  }

  timespec since_;
  std::set<ino_t> counted_;
};

}  // namespace

DiskMeter::DiskMeter(base::Path folder, std::uint64_t limit)
    : folder_(std::move(folder)), limit_(limit), last_used_(used_on_file_system()) {
  // The clock that stamps files.
  ::clock_gettime(CLOCK_REALTIME_COARSE, &since_);
}

std::uint64_t DiskMeter::used_on_file_system() const {
  struct statfs info{};
  if (::statfs(folder_.c_str(), &info) != 0) return 0;
  return (info.f_blocks - info.f_bfree) * info.f_frsize + (info.f_files - info.f_ffree) * kSmallestFile;
}

std::uint64_t DiskMeter::headroom(const std::vector<int>& zone_procs) {
  // Space that others free must not hide what the zone writes, so only rises are added up.
  const std::uint64_t used = used_on_file_system();
  at_most_ += used - std::min(used, std::exchange(last_used_, used));
  if (at_most_ >= limit_) {
    Growth growth(since_);
    const base::Fd top(::open(folder_.c_str(), O_PATH | O_CLOEXEC));
    struct stat info{};
    growth.add_folder(top.get(), ".", 0);
    if (::fstat(top.get(), &info) == 0) {
      for (const int proc : zone_procs) growth.add_deleted_files(proc, info.st_dev);
    }
    // The walk replaces the estimate only if it saw everything: an unreadable folder could hold any amount.
    if (growth.complete) at_most_ = growth.bytes;
  }
  return limit_ - std::min(limit_, at_most_);
}

}  // namespace bulkhead::zones
