#include "clone/trash.h"

#include <fcntl.h>
#include <sys/statvfs.h>

#include "base/crypto.h"
#include "base/helper_program.h"
#include "base/subprocess.h"
#include "clone/disk.h"
#include "clone/removal.h"

namespace bulkhead::clone {
namespace {

constexpr const char* kTrashFolder = "trash";
// Fewer are gone in a few milliseconds.
constexpr std::size_t kNamesWorthLeaving = 2000;
// So that runs can't fill the trash faster than it is emptied.
constexpr std::ptrdiff_t kMostTreesInTrash = 4;
constexpr std::uint64_t kAmpleBytes = std::uint64_t{4} << 30;
constexpr std::uint64_t kAmpleInodes = 500'000;

bool holds_many_names(const base::Path& path) {
  std::error_code unreadable;
  std::size_t names = 0;
  // This follows no link.
  for (std::filesystem::recursive_directory_iterator at(path, unreadable), end; at != end;
       at.increment(unreadable)) {
    if (++names == kNamesWorthLeaving) return true;
  }
  return false;
}

// What comes next, a checkout or a receipt, must not fail for want of the room that the tree takes.
bool has_ample_room(const base::Path& trash) {
  constexpr off_t kProbeBytes = 64 << 20;
  struct statvfs disk{};
  if (::statvfs(trash.c_str(), &disk) != 0 || disk.f_bavail * disk.f_frsize < kAmpleBytes) return false;
  if (disk.f_files != 0 && disk.f_favail < kAmpleInodes) return false;
  // Only trying shows that a quota is used up.
  const base::Fd probe(::open(trash.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
  return probe ? ::fallocate(probe.get(), 0, 0, kProbeBytes) == 0 || errno == EOPNOTSUPP
               : errno == EOPNOTSUPP;
}

bool is_crowded(const base::Path& trash) {
  return std::distance(std::filesystem::directory_iterator(trash), {}) >= kMostTreesInTrash;
}

bool left_to_remover(const base::Path& path, const base::Path& cache) {
  const base::Path trash = cache / kTrashFolder;
  const base::Path remover = base::helper_program("bulkhead-remover");
  base::make_private_dirs(trash);
  if (is_crowded(trash) || !has_ample_room(trash)) empty_trash(cache);
  if (!has_ample_room(trash)) return false;
  std::filesystem::rename(path, trash / base::to_hex(base::random_bytes(8)));
  if (base::Child({.argv = {remover, absolute(cache)}, .cwd = "/"}).wait() != 0) empty_trash(cache);
  return true;
}

}  // namespace

void throw_away(const base::Path& path, const base::Path& cache) noexcept {
  try {
    if (!holds_many_names(path) || !left_to_remover(path, cache)) remove_the_bulk(path);
  } catch (const std::exception&) {
    remove_the_bulk(path);  // it may be on another file system than the trash
  }
}

void empty_trash(const base::Path& cache) {
  const base::Path trash = cache / kTrashFolder;
  if (!exists(trash)) return;
  const base::Fd lock = base::open_locked(trash, O_RDONLY | O_DIRECTORY);
  for (const std::string& name : list_names(lock.get())) remove_large_tree(trash / name);
}

}  // namespace bulkhead::clone
