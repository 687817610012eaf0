#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

#include "base/text.h"
#include "zones/runtime.h"
#include "zones/view/entry.h"

// What the controller, the launcher and a zone's init say to each other.
//
//   controller -> launcher   IdentityPlan, the system's entries, then RootPlan with the others, once each
//   controller -> launcher   ZoneRequest, for each zone: its channel, then the cgroup descriptors
//   init -> controller       Report::ready: its pidfd, its /proc and its scratch file system
//   controller -> init       StepPlan: the three streams, unless it has a terminal
//   init -> controller       Report::confined, if there are any: the egress sockets, then the pty's master
//   controller -> init       an empty message, once it serves those
//   init -> controller       Report::ended, when every other process of the zone is dead
//
// Where a step's commands run apart, their zone gets its plan first, and no streams:
//
//   its init -> controller   Report::confined, with the programs on offer: egress sockets, then shared mounts
//   controller -> agent's    StepPlan: the streams, then those mounts
//   agent's -> controller    Report::confined: as above, then the socket that stubs connect to
//   controller -> its init   an empty message: that socket
//   its init -> controller   Report::serving, which lets the agent start; then each command's start and end
//
// Report::failed may take the place of any report. A closed channel ends the zone, or the launcher.
namespace bulkhead::zones {

inline constexpr int kLauncherChannelFd = 3;
inline constexpr std::size_t kPlanLimit = 256 << 20;
inline constexpr std::size_t kReportLimit = 64 << 10;

// The limits that no cgroup enforces. Zero is none.
struct ProcessLimits {
  std::uint64_t file_bytes = 0;
  std::uint64_t processes = 0;
  std::uint64_t cores = 0;
  int first_core = 0;
  bool cores_by_quota = false;     // so the affinity only tells programs how many they have
  std::uint64_t memory_bytes = 0;  // kept by sampling, so programs have to be told of it
};

// Sent ahead, so that the launcher is at work while the controller plans the root.
struct IdentityPlan {
  std::optional<base::Owner> stand_in;  // when started by root
  base::Strings cgroups;                // for the launcher to remove at its end

  auto fields() { return std::tie(stand_in, cgroups); }
};

struct RootPlan {
  std::vector<Entry> entries;
  std::uint64_t scratch_bytes = 0;
  bool one_step = false;

  auto fields() { return std::tie(entries, scratch_bytes, one_step); }
};

struct ZoneRequest {
  bool unified_cgroup = false;  // the descriptor is one v2 folder, and not v1 `tasks` files
  ProcessLimits limits;
};

struct SupportMount {
  std::string host;
  std::string inside;

  auto fields() { return std::tie(host, inside); }
};

struct StepPlan {
  enum class Role { alone, agent, commands };

  base::Strings argv;
  base::Strings env;
  std::string cwd;
  std::string work;
  bool borrowed_work = false;
  std::string home;
  bool keep_home = false;
  base::Strings read_only;
  std::vector<SupportMount> mounts;
  bool egress = false;
  std::vector<Port> ports;
  bool terminal = false;
  base::Strings services;
  bool services_optional = false;
  policy::Duration timeout{};
  Role role = Role::alone;
  base::Strings shared;    // folders of the commands' zone that its init passes to the agent's
  base::Strings offered;   // the programs of the commands' zone
  base::Strings withheld;  // values that no command may be given
  std::vector<SupportMount> covers;
  std::vector<HomeLink> home_links;
  std::string work_path;

  bool hands_over() const { return egress || terminal || role != Role::alone; }
  auto fields() {
    return std::tie(argv, env, cwd, work, borrowed_work, home, keep_home, read_only, mounts, egress, ports,
                    terminal, services, services_optional, timeout, role, shared, offered, withheld, covers,
                    home_links, work_path);
  }
};

struct Report {
  enum class Kind {
    ready,
    confined,
    serving,
    command_started,
    command_ended,
    ended,
    timed_out,
    out_of_memory,
    service_failed,
    failed
  };

  Kind kind = Kind::failed;
  std::string text;  // what failed, or a command's folder
  int status = 0;
  std::uint64_t network_attempts = 0;
  std::uint64_t leftovers = 0;  // processes that outlived the command
  std::uint64_t number = 0;     // of a command
  base::Strings argv;
  policy::Duration took{};

  auto fields() { return std::tie(kind, text, status, network_attempts, leftovers, number, argv, took); }
};

inline std::vector<int> loans_of(const std::vector<base::Fd>& fds) {
  std::vector<int> loans(fds.size());
  std::ranges::transform(fds, loans.begin(), &base::Fd::get);
  return loans;
}

inline std::vector<base::Fd> take_last(std::vector<base::Fd>& fds, std::size_t count) {
  if (count > fds.size()) throw std::length_error("a launcher message lacks descriptors");
  const auto first = fds.end() - static_cast<std::ptrdiff_t>(count);
  std::vector<base::Fd> last(std::make_move_iterator(first), std::make_move_iterator(fds.end()));
  fds.erase(first, fds.end());
  return last;
}

// Both ends come from one build, so plain values travel as their bytes.
namespace wire {

template <typename T>
void put(std::string& bytes, T& value) {
  if constexpr (requires { value.fields(); }) {
    std::apply([&](auto&... field) { (put(bytes, field), ...); }, value.fields());
  } else if constexpr (std::is_trivially_copyable_v<T>) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else {
    std::size_t count = value.size();
    put(bytes, count);
    if constexpr (std::is_same_v<T, std::string>) {
      bytes += value;
    } else {
      for (auto& element : value) put(bytes, element);
    }
  }
}

template <typename T>
void take(std::string_view& bytes, T& value) {
  if constexpr (requires { value.fields(); }) {
    std::apply([&](auto&... field) { (take(bytes, field), ...); }, value.fields());
  } else if constexpr (std::is_trivially_copyable_v<T>) {
    if (bytes.size() < sizeof value) throw std::length_error("a launcher message is cut short");
    std::memcpy(static_cast<void*>(&value), bytes.data(), sizeof value);
    bytes.remove_prefix(sizeof value);
  } else {
    std::size_t count = 0;
    take(bytes, count);
    if (count > bytes.size()) throw std::length_error("a launcher message is cut short");
    if constexpr (std::is_same_v<T, std::string>) {
      value = bytes.substr(0, count);
      bytes.remove_prefix(count);
    } else {
      value.resize(count);
      for (auto& element : value) take(bytes, element);
    }
  }
}

}  // namespace wire

template <typename Message>
std::string encode(Message message) {
  std::string bytes;
  wire::put(bytes, message);
  return bytes;
}

template <typename Message>
Message decode(std::string_view bytes) {
  Message message{};
  wire::take(bytes, message);
  return message;
}

}  // namespace bulkhead::zones
