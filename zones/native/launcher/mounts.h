#pragma once

#include <sys/mount.h>
#include <sys/stat.h>

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "base/fd.h"

// Mounting by descriptor. A "tree" is a mount that is not attached anywhere yet.
namespace bulkhead::zones {

inline constexpr std::uint64_t kWritable = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;
inline constexpr std::uint64_t kReadOnly = kWritable | MOUNT_ATTR_RDONLY;
// A device stays usable on a read-only mount; only its owner, mode and times are protected.
inline constexpr std::uint64_t kDevice = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC | MOUNT_ATTR_RDONLY;

using MountOptions = std::initializer_list<std::pair<const char*, std::string>>;

// An option with an empty value is a flag.
base::Fd new_tree(const char* type, std::uint64_t attributes, MountOptions options = {});
// A copy of the mounts at and beneath a path, or beneath `dir` itself for an empty one.
base::Fd copy_tree(int dir, const std::string& path, std::uint64_t attributes);
// For its top mount alone.
void forbid_execution(int tree);
// Shows the tree's files as the user namespace maps their owners. False if the file system can't.
bool map_owners(int tree, int user_namespace);
void attach(int tree, int place);
// At a path that no zone has had a chance to change.
void attach(int tree, std::string_view path);

// An O_PATH descriptor beneath `dir`, through no symbolic link; a link at the end is itself opened. Empty,
// with errno set, on failure.
base::Fd find_place(int dir, std::string_view path);

// These create a path beneath `dir`, with the folders on the way, through no symbolic link.
base::Fd make_folder(int dir, std::string_view path);
void add_folder(int dir, std::string_view path);
base::Fd add_file(int dir, std::string_view path, std::string_view text);
void add_link(int dir, std::string_view path, const std::string& target);
// The mount point is of the tree's own kind, which a caller that knows it may give.
void attach_beneath(int tree, int dir, std::string_view path);
void attach_beneath(int tree, int dir, std::string_view path, mode_t kind);

struct stat status_of(int fd);

}  // namespace bulkhead::zones
