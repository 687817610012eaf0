#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <tuple>

#include "base/files.h"
#include "zones/runtime.h"

namespace bulkhead::zones {

// Who a zone's processes are, as they see it.
inline constexpr base::Owner kZoneUser{1000, 1000};
inline constexpr std::string_view kZoneName = "zone";

// Writable, and new in every zone.
inline constexpr std::array<std::string_view, 6> kScratchDirs{"/var/tmp", "/run",   "/dev/shm",
                                                              kHomeDir,   kWorkDir, "/tmp"};

// Those of them that an agent's commands can write, and so the agent can't execute.
inline constexpr std::array<std::string_view, 4> kSharedDirs{"/var/tmp", kHomeDir, kWorkDir, "/tmp"};

// Without egress the resolver is an address reserved for documentation. It has no route, so a look-up
// fails at once and counts as an attempt to reach the network.
inline constexpr std::string_view kOwnResolver = "nameserver 127.0.0.1\n";
inline constexpr std::string_view kNoResolver = "nameserver 192.0.2.53\noptions attempts:1\n";

// One thing in a zone's root. What comes from the host keeps its path there, and is read-only.
struct Entry {
  enum class Kind {
    system,     // a file or folder of the host's system
    toolchain,  // one that holds programs of the operator's
    granted,    // one that the operator named, which may hold anything
    link,       // a symbolic link to `text`
    file,       // a file that holds `text`
    mask,       // covers something inside an earlier entry, a file with `text`
    folder,     // an empty folder
    cgroup,     // the host's cgroup at `text`
    proc,       // covers a file of each zone's /proc with `text`
  };

  Kind kind = Kind::system;
  std::string path;  // absolute, through no symbolic link
  std::string text;

  bool from_host() const { return kind == Kind::system || kind == Kind::toolchain || kind == Kind::granted; }
  bool operator==(const Entry&) const = default;
  auto fields() { return std::tie(kind, path, text); }
};

// Whether `path` is `folder` or beneath it. Both are absolute and normal.
constexpr bool within(std::string_view path, std::string_view folder) {
  return folder == "/" ||
         (path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/'));
}

inline bool within_any(std::string_view path, const base::Strings& folders) {
  return std::ranges::any_of(folders, [&](const std::string& folder) { return within(path, folder); });
}

}  // namespace bulkhead::zones
