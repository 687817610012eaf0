#include "zones/native/launcher/mounts.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

namespace bulkhead::zones {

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

base::Fd make_place(int dir, std::string_view path, bool folder) {
  if (base::Fd place = find_place(dir, path.empty() ? "." : path)) return place;
  const std::string what = "create " + std::string(path);
  if (errno != ENOENT) base::throw_errno(what);
  const auto name_start = path.rfind('/') + 1;
  const base::Fd parent = make_place(dir, path.substr(0, name_start == 0 ? 0 : name_start - 1), true);
  const std::string name(path.substr(name_start));
  base::checked(what, [&] {
    return folder ? ::mkdirat(parent.get(), name.c_str(), 0755)
                  : ::mknodat(parent.get(), name.c_str(), S_IFREG | 0644, 0);
  });
  return base::Fd(base::checked(what, [&] { return find_place(parent.get(), name).release(); }));
}

void attach_beneath(int tree, int dir, std::string_view path) {
  attach(tree, make_place(dir, path, S_ISDIR(status_of(tree).st_mode)).get());
}

struct stat status_of(int fd) {
  struct stat info{};
  base::checked("fstat", [&] { return ::fstat(fd, &info); });
  return info;
}

std::string name_of(int fd) {
  return "/proc/self/fd/" + std::to_string(fd);
}

}  // namespace bulkhead::zones
