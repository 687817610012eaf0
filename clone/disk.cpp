#include "clone/disk.h"

#include <dirent.h>
#include <fcntl.h>

#include <array>
#include <climits>
#include <cstring>

#include "clone/limits.h"

namespace bulkhead::clone {
namespace {

struct Place {
  explicit Place(const std::string& path) {
    const std::size_t slash = path.rfind('/');
    folder = slash == std::string::npos ? "." : path.substr(0, slash);
    name = path.substr(slash + 1);
  }

  std::string folder;
  std::string name;
};

// A large file may have been sparse, and could fill the disk if its zeros were written out.
void write_with_holes(int file, const Content& content) {
  content.pour([&](std::string_view piece) {
    if (piece.find_first_not_of('\0') != std::string_view::npos) {
      base::write_all(file, piece);
    } else {
      base::checked("seek", [&] { return ::lseek(file, static_cast<off_t>(piece.size()), SEEK_CUR); });
    }
  });
  base::checked("set a file's size", [&] { return ::ftruncate(file, static_cast<off_t>(content.size())); });
}

}  // namespace

std::int64_t nanoseconds(const timespec& time) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec);
}

bool is_too_large(const struct stat& info) {
  return std::cmp_greater(info.st_size, kMaxFileBytes);
}

base::Strings list_names(int dir) {
  base::Strings names;
  alignas(dirent64) std::array<char, 32768> buffer;
  while (names.size() <= kMaxWatchedNames) {
    const auto size =
        base::checked("list a folder", [&] { return ::getdents64(dir, buffer.data(), buffer.size()); });
    if (size == 0) break;
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + at);
      const std::string_view name = static_cast<const char*>(entry->d_name);
      if (name != "." && name != "..") names.emplace_back(name);
      at += entry->d_reclen;
    }
  }
  return names;
}

Disk::Disk(const base::Path& dir, std::optional<base::Owner> owner)
    : root_(base::open_file(dir, O_RDONLY | O_DIRECTORY)), owner_(owner) {
  hand_over(root(), ".");
}

std::optional<struct stat> Disk::status(const std::string& path) const {
  const base::Fd handle = base::open_beneath(root(), path, O_PATH | O_NOFOLLOW);
  struct stat info{};
  if (handle && ::fstat(handle.get(), &info) == 0) return info;
  if (errno == ENOENT || errno == ENOTDIR || errno == ELOOP) return std::nullopt;
  refuse("could not look at " + shown(path) + ": " + std::strerror(errno));
}

std::optional<FileContent> Disk::read(const std::string& path) const {
  const auto info = status(path);
  if (info && S_ISLNK(info->st_mode)) {
    const base::Fd link = base::open_beneath(root(), path, O_PATH | O_NOFOLLOW);
    std::string target(PATH_MAX, '\0');
    target.resize(base::checked("read the link " + shown(path),
                                [&] { return ::readlinkat(link.get(), "", target.data(), target.size()); }));
    return FileContent{Mode::link, std::move(target)};
  }
  if (!info || !S_ISREG(info->st_mode)) return std::nullopt;
  if (is_too_large(*info)) {
    refuse(shown(path) + " is larger than the " + std::to_string(kMaxFileBytes >> 30) +
           " GiB that can be recorded; list it in .gitignore");
  }
  base::Fd file = base::open_beneath(root(), path, O_RDONLY);
  if (!file) refuse("could not read " + shown(path) + ": " + std::strerror(errno));
  return FileContent{(info->st_mode & S_IXUSR) != 0 ? Mode::executable : Mode::file,
                     Content::of_file(std::move(file), info->st_size, path)};
}

// Never writes into an existing file, which a zone may have hard-linked to another.
void Disk::Writer::write(const std::string& path, Mode mode, const Content& content) {
  const Place place(path);
  if (place.folder != folder_) {
    dir_ = disk_.writable_folder(place.folder);
    folder_ = place.folder;
  }
  const auto create = [&] {
    const auto bytes = content.held();
    if (mode == Mode::link) {
      if (::symlinkat(std::string(bytes.value_or("")).c_str(), dir_.get(), place.name.c_str()) != 0)
        return false;
      disk_.hand_over(dir_.get(), place.name);
      return true;
    }
    const base::Fd file = base::open_beneath(dir_.get(), place.name, O_WRONLY | O_CREAT | O_EXCL,
                                             mode == Mode::executable ? 0755 : 0644);
    if (!file) return false;
    disk_.hand_over(file.get(), "");
    bytes ? base::write_all(file.get(), *bytes) : write_with_holes(file.get(), content);
    return true;
  };
  bool created = create();
  if (!created && errno == EEXIST) {
    base::remove_tree_at(dir_.get(), place.name);
    created = create();
  }
  if (!created) refuse("could not create " + shown(path) + ": " + std::strerror(errno));
}

void Disk::make_folder(const std::string& path) {
  writable_folder(path);
}

void Disk::remove(const std::string& path) {
  if (!status(path)) return;
  Place place(path);
  base::remove_tree_at(writable_folder(place.folder).get(), place.name);
  while (place.folder != ".") {
    place = Place(place.folder);
    if (::unlinkat(writable_folder(place.folder).get(), place.name.c_str(), AT_REMOVEDIR) != 0) return;
  }
}

base::Fd Disk::writable_folder(const std::string& path) {
  const std::string what = "create the folder " + shown(path);
  base::Fd dir = base::open_beneath(root(), path, O_RDONLY | O_DIRECTORY);
  if (!dir && path != "." && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP)) {
    const Place place(path);
    const base::Fd parent = writable_folder(place.folder);
    ::unlinkat(parent.get(), place.name.c_str(), 0);
    // Another thread may have made it meanwhile.
    if (::mkdirat(parent.get(), place.name.c_str(), 0755) != 0 && errno != EEXIST) base::throw_errno(what);
    hand_over(parent.get(), place.name);
    dir = base::open_beneath(parent.get(), place.name, O_RDONLY | O_DIRECTORY);
  }
  struct stat info{};
  if (!dir || ::fstat(dir.get(), &info) != 0) base::throw_errno(what);
  if ((info.st_mode & S_IWUSR) == 0) {
    base::checked(what, [&] { return ::fchmod(dir.get(), (info.st_mode | S_IWUSR) & ACCESSPERMS); });
  }
  return dir;
}

void Disk::hand_over(int dir, const std::string& name) const {
  if (!owner_) return;
  base::checked("give the work tree to the zone's user", [&] {
    return ::fchownat(dir, name.c_str(), owner_->uid, owner_->gid, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH);
  });
}

}  // namespace bulkhead::clone
