#include "clone/change_feed.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/fanotify.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <string_view>

namespace bulkhead::clone {
namespace {

// A write through a memory mapping raises no event of its own, but its file was open for writing.
constexpr std::uint64_t kChanges = FAN_MODIFY | FAN_ATTRIB | FAN_CLOSE_WRITE | FAN_MOVE_SELF;

// On others, such as NFS, FUSE and overlays, a file can change out of the sight of its mark.
bool is_plain_local_disk(int file) {
  struct statfs info{};
  if (::fstatfs(file, &info) != 0) return false;
  const auto type = static_cast<std::uint32_t>(info.f_type);
  return type == EXT4_SUPER_MAGIC || type == XFS_SUPER_MAGIC || type == BTRFS_SUPER_MAGIC;
}

// `handle` is a file_handle and its bytes, which is how an event names its file.
ChangeFeed::Key key_of_handle(std::string_view handle) {
  unsigned size = 0;
  std::memcpy(&size, handle.data(), sizeof size);
  return std::hash<std::string_view>()(handle.substr(0, sizeof(file_handle) + size));
}

}  // namespace

std::unique_ptr<ChangeFeed> ChangeFeed::open(int probe) {
  if (!is_plain_local_disk(probe)) return nullptr;
  base::Fd group(::fanotify_init(FAN_CLASS_NOTIF | FAN_REPORT_FID | FAN_NONBLOCK | FAN_CLOEXEC, O_RDONLY));
  if (!group) return nullptr;
  auto feed = std::make_unique<ChangeFeed>(std::move(group));
  // Silence will be taken for "no change", so first it must be seen to speak.
  const auto key = feed->follow(probe, "");
  if (!key || ::futimens(probe, nullptr) != 0) return nullptr;
  const auto heard = feed->drain();
  return heard && heard->contains(*key) ? std::move(feed) : nullptr;
}

std::optional<ChangeFeed::Key> ChangeFeed::follow(int dir, const char* name) {
  if (exhausted_) return std::nullopt;
  const char* path = *name == '\0' ? nullptr : name;
  if (::fanotify_mark(group_.get(), FAN_MARK_ADD | FAN_MARK_DONT_FOLLOW, kChanges, dir, path) != 0) {
    if (errno == ENOSPC || errno == ENOMEM) exhausted_ = true;
    return std::nullopt;
  }
  alignas(file_handle) std::array<char, sizeof(file_handle) + MAX_HANDLE_SZ> bytes{};
  auto* handle = reinterpret_cast<file_handle*>(bytes.data());
  handle->handle_bytes = MAX_HANDLE_SZ;
  int mount = 0;
  if (::name_to_handle_at(dir, name, handle, &mount, AT_EMPTY_PATH) != 0) return std::nullopt;
  return key_of_handle({bytes.data(), bytes.size()});
}

std::optional<ChangeFeed::Keys> ChangeFeed::drain() {
  Keys keys;
  bool complete = true;
  std::array<char, 32768> buffer;
  ssize_t size = 0;
  while ((size = ::read(group_.get(), buffer.data(), buffer.size())) > 0) {
    for (std::string_view rest(buffer.data(), size); !rest.empty();) {
      fanotify_event_metadata event{};
      std::memcpy(&event, rest.data(), sizeof event);
      const std::size_t handle_at = event.metadata_len + sizeof(fanotify_event_info_fid);
      // The event that says that the queue overflowed names no file.
      if (event.event_len > handle_at + sizeof(file_handle)) {
        keys.insert(key_of_handle(rest.substr(handle_at, event.event_len - handle_at)));
      } else {
        complete = false;
      }
      rest.remove_prefix(event.event_len);
    }
  }
  return complete && size < 0 && errno == EAGAIN ? std::optional(std::move(keys)) : std::nullopt;
}

}  // namespace bulkhead::clone
