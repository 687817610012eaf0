#include "zones/native/launcher/mounts.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include <algorithm>

namespace bulkhead::zones {
namespace {

// A path to create. Its parent folders are made on the way.
struct NewPlace {
  NewPlace(int dir, std::string_view path)
      : what("create " + std::string(path)),
        name(path.substr(path.rfind('/') + 1)),
        opened(path == name ? base::Fd() : make_folder(dir, path.substr(0, path.size() - name.size() - 1))),
        parent(opened ? opened.get() : dir) {}

  // A folder or an empty file, unless something is there already.
  void make(mode_t kind) const {
    const int result = S_ISDIR(kind) ? ::mkdirat(parent, name.c_str(), 0755)
                                     : ::mknodat(parent, name.c_str(), S_IFREG | 0644, 0);
    if (result != 0 && errno != EEXIST) base::throw_errno(what);
  }

  std::string what;
  std::string name;
  base::Fd opened;
  int parent;
};

}  // namespace

base::Fd make_folder(int dir, std::string_view path) {
  if (base::Fd place = find_place(dir, path.empty() ? "." : path)) return place;
  if (errno != ENOENT) base::throw_errno("create " + std::string(path));
  const NewPlace place(dir, path);
  place.make(S_IFDIR);
  return base::Fd(base::checked(place.what, [&] { return find_place(place.parent, place.name).release(); }));
}

base::Fd new_tree(const char* type, std::uint64_t attributes, MountOptions options) {
  const std::string what = std::string("mount ") + type;
  const base::Fd context(base::checked(what, [&] { return ::fsopen(type, FSOPEN_CLOEXEC); }));
  for (const auto& option : options) {
    const bool flag = option.second.empty();
    base::checked(what, [&] {
      return ::fsconfig(context.get(), flag ? FSCONFIG_SET_FLAG : FSCONFIG_SET_STRING, option.first,
                        flag ? nullptr : option.second.c_str(), 0);
    });
  }
  base::checked(what, [&] { return ::fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0); });
  return base::Fd(base::checked(what, [&] { return ::fsmount(context.get(), FSMOUNT_CLOEXEC, attributes); }));
}

base::Fd copy_tree(int dir, const std::string& path, std::uint64_t attributes) {
  constexpr unsigned kWhole = AT_EMPTY_PATH | AT_RECURSIVE;
  const std::string what = "mount " + path;
  base::Fd tree(base::checked(
      what, [&] { return ::open_tree(dir, path.c_str(), OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | kWhole); }));
  // A copy of a shared mount would pass what is mounted on it back to the host.
  mount_attr change{.attr_set = attributes, .propagation = MS_PRIVATE};
  base::checked(what, [&] { return ::mount_setattr(tree.get(), "", kWhole, &change, sizeof change); });
  return tree;
}

void forbid_execution(int tree) {
  mount_attr change{.attr_set = MOUNT_ATTR_NOEXEC};
  base::checked("make a mount noexec",
                [&] { return ::mount_setattr(tree, "", AT_EMPTY_PATH, &change, sizeof change); });
}

bool map_owners(int tree, int user_namespace) {
  mount_attr change{.attr_set = MOUNT_ATTR_IDMAP, .userns_fd = static_cast<std::uint64_t>(user_namespace)};
  return ::mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &change, sizeof change) == 0;
}

void attach(int tree, int place) {
  base::checked("attach a mount", [&] {
    return ::move_mount(tree, "", place, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH);
  });
}

void attach(int tree, std::string_view path) {
  const std::string name(path);
  base::checked("mount on " + name,
                [&] { return ::move_mount(tree, "", AT_FDCWD, name.c_str(), MOVE_MOUNT_F_EMPTY_PATH); });
}

base::Fd find_place(int dir, std::string_view path) {
  const open_how how{.flags = O_PATH | O_NOFOLLOW | O_CLOEXEC,
                     .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS};
  return base::Fd(static_cast<int>(::syscall(SYS_openat2, dir, std::string(path).c_str(), &how, sizeof how)));
}

void add_folder(int dir, std::string_view path) {
  NewPlace(dir, path).make(S_IFDIR);
}

base::Fd add_file(int dir, std::string_view path, std::string_view text) {
  const NewPlace place(dir, path);
  base::Fd file(base::checked(place.what, [&] {
    return ::openat(place.parent, place.name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
  }));
  base::write_all(file.get(), text);
  return file;
}

void add_link(int dir, std::string_view path, const std::string& target) {
  const NewPlace place(dir, path);
  base::checked(place.what, [&] { return ::symlinkat(target.c_str(), place.parent, place.name.c_str()); });
}

void attach_beneath(int tree, int dir, std::string_view path, mode_t kind) {
  const NewPlace place(dir, path);
  place.make(kind);
  // The name is one component, and move_mount follows no link there.
  base::checked("mount on " + std::string(path), [&] {
    return ::move_mount(tree, "", place.parent, place.name.c_str(), MOVE_MOUNT_F_EMPTY_PATH);
  });
}

void attach_beneath(int tree, int dir, std::string_view path) {
  attach_beneath(tree, dir, path, status_of(tree).st_mode);
}

struct stat status_of(int fd) {
  struct stat info{};
  base::checked("fstat", [&] { return ::fstat(fd, &info); });
  return info;
}

}  // namespace bulkhead::zones
