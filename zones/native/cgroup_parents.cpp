#include "zones/native/cgroup_parents.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <system_error>
#include <thread>

#include <fmt/format.h>

#include "base/subprocess.h"

namespace bulkhead::zones {
namespace {

using base::Path;

constexpr std::string_view kCgroupMount = "/sys/fs/cgroup";
constexpr std::string_view kOwnLeaf = "bulkhead-controller";
constexpr std::array<std::string_view, 3> kControllers{"memory", "pids", "cpu"};
constexpr std::chrono::seconds kSystemdPatience(5);

bool lists(std::string_view list, char separator, std::string_view word) {
  return std::ranges::count(base::split(base::trim(list), separator), word) != 0;
}

bool may_write(const Path& path) {
  return ::access(path.c_str(), W_OK) == 0;
}

// The path of a process's group in one hierarchy. The unified one is that of no controller.
std::optional<std::string> group_in(std::string_view membership, std::string_view controller) {
  for (const auto line : base::lines(membership)) {
    const auto first = line.find(':') + 1;
    const auto second = line.find(':', first);
    if (lists(line.substr(first, second - first), ',', controller))
      return std::string(line.substr(second + 2));
  }
  return std::nullopt;
}

std::string own_membership() {
  return base::read_file_if_present("/proc/self/cgroup").value_or("");
}

std::optional<Path> v1_group(std::string_view membership, std::string_view controller) {
  const auto group = group_in(membership, controller);
  if (!group) return std::nullopt;
  const Path mount = Path(kCgroupMount) / controller;
  if (::access((mount / *group).c_str(), F_OK) == 0) return mount / *group;
  // A container has its own group mounted in place of the whole hierarchy.
  const std::string members = base::read_file_if_present(mount / "cgroup.procs").value_or("");
  return lists(members, '\n', std::to_string(::getpid())) ? std::optional(mount) : std::nullopt;
}

CgroupParents v1_parents() {
  CgroupParents parents;
  const std::string membership = own_membership();
  for (const auto controller : kControllers) {
    const auto folder = v1_group(membership, controller);
    if (folder && may_write(*folder)) parents.by_controller.emplace(controller, *folder);
  }
  return parents;
}

Path unified_group_of(pid_t pid) {
  return Path(kCgroupMount) / group_in(base::read_file(fmt::format("/proc/{}/cgroup", pid)), "").value_or("");
}

CgroupParents delegated_by(const Path& group) {
  CgroupParents parents{.unified = true};
  const std::string enabled = base::read_file(group / "cgroup.subtree_control");
  for (const auto controller : kControllers) {
    if (lists(enabled, ' ', controller)) parents.by_controller.emplace(controller, group);
  }
  return parents;
}

bool is_ours(pid_t pid) {
  const std::string status = base::read_file_if_present(fmt::format("/proc/{}/status", pid)).value_or("");
  return pid == ::getpid() || status.find(fmt::format("\nPPid:\t{}\n", ::getpid())) != std::string::npos;
}

// Takes over a group that holds only bulkhead's own processes, as a delegated unit or a container does.
CgroupParents take_over(const Path& group) {
  if (!may_write(group) || !may_write(group / "cgroup.procs")) return {};
  if (auto ready = delegated_by(group); !ready.by_controller.empty()) return ready;
  const std::string members = base::read_file(group / "cgroup.procs");
  const auto pids = base::lines(members);
  if (!std::ranges::all_of(pids,
                           [](auto pid) { return is_ours(base::parse_number<pid_t>(pid).value_or(0)); })) {
    return {};
  }
  std::filesystem::create_directory(group / kOwnLeaf);
  for (const auto pid : pids) base::write_file(group / kOwnLeaf / "cgroup.procs", pid);
  const std::string available = base::read_file(group / "cgroup.controllers");
  for (const auto controller : kControllers) {
    if (lists(available, ' ', controller))
      base::write_file(group / "cgroup.subtree_control", fmt::format("+{}", controller));
  }
  return delegated_by(group);
}

// systemd removes the scope, with all beneath it, once the launcher has gone.
CgroupParents scope_from_systemd(pid_t launcher) {
  if (::access("/run/systemd/system", F_OK) != 0) return {};
  const std::string unit = fmt::format("bulkhead-{}.scope", base::to_hex(base::random_bytes(8)));
  const base::Command call{
      .argv = {"busctl",
               ::geteuid() == 0 ? "--system" : "--user",
               "call",
               "org.freedesktop.systemd1",
               "/org/freedesktop/systemd1",
               "org.freedesktop.systemd1.Manager",
               "StartTransientUnit",
               "ssa(sv)a(sa(sv))",
               unit,
               "fail",
               "3",
               "PIDs",
               "au",
               "1",
               std::to_string(launcher),
               "Delegate",
               "b",
               "true",
               "CollectMode",
               "s",
               "inactive-or-failed",
               "0"},
      .env = {{"XDG_RUNTIME_DIR",
               base::env("XDG_RUNTIME_DIR").value_or(fmt::format("/run/user/{}", ::geteuid()))}}};
  if (base::run(call, {.timeout = kSystemdPatience}).status != 0) return {};
  // The call only queues a job.
  const auto deadline = std::chrono::steady_clock::now() + kSystemdPatience;
  while (std::chrono::steady_clock::now() < deadline) {
    if (const Path group = unified_group_of(launcher); group.filename() == unit) return take_over(group);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return {};
}

CgroupParents v2_parents(pid_t launcher) {
  Path own = unified_group_of(::getpid());
  if (own.filename() == kOwnLeaf) own = own.parent_path();
  const CgroupParents parents = take_over(own);
  return parents.by_controller.empty() ? scope_from_systemd(launcher) : parents;
}

}  // namespace

std::optional<Path> own_v1_group(std::string_view controller) {
  return v1_group(own_membership(), controller);
}

CgroupParents find_cgroup_parents(pid_t launcher) {
  struct statfs info{};
  if (::statfs(Path(kCgroupMount).c_str(), &info) != 0) return {};
  try {
    return info.f_type == CGROUP2_SUPER_MAGIC ? v2_parents(launcher) : v1_parents();
  } catch (const std::system_error&) {
    return {};  // the limits are then kept another way, and the layers say so
  }
}

}  // namespace bulkhead::zones
