#include "zones/native/limits.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>

#include <array>
#include <cmath>
#include <system_error>

#include <fmt/format.h>

#include "policy/halt.h"
#include "zones/kernel/process_table.h"

namespace bulkhead::zones {
namespace {

constexpr int kCpuPeriodMicros = 100'000;
constexpr std::string_view kDelegationRemedy =
    "for a cgroup, start bulkhead with `systemd-run --user --scope -p Delegate=yes`, or as root";

// A kernel that doesn't account for swap has no such file.
void limit_swap(const base::Path& file, std::uint64_t bytes) {
  if (::access(file.c_str(), F_OK) == 0) base::write_file(file, std::to_string(bytes));
}

std::uint64_t counter(const base::Fd& file, std::string_view key) {
  std::array<char, 512> text;
  const ssize_t size = file ? ::pread(file.get(), text.data(), text.size(), 0) : 0;
  return size <= 0 ? 0 : keyed_number({text.data(), static_cast<std::size_t>(size)}, key).value_or(0);
}

}  // namespace

std::uint64_t default_memory() {
  struct sysinfo host{};
  base::checked("sysinfo", [&] { return ::sysinfo(&host); });
  return static_cast<std::uint64_t>(host.totalram) * host.mem_unit / 2;
}

ZoneLimits::ZoneLimits(const policy::Limits& wanted, CgroupParents parents)
    : wanted_(wanted),
      memory_bytes_(wanted.memory_bytes.value_or(default_memory())),
      pids_(wanted.pids.value_or(policy::Limits::kDefaultPids)),
      disk_bytes_(wanted.disk_bytes.value_or(policy::Limits::kDefaultDiskBytes)),
      groups_(std::move(parents.by_controller)),
      request_{.unified_cgroup = parents.unified} {
  const std::string name = "bulkhead-" + base::to_hex(base::random_bytes(8));
  for (auto& [controller, group] : groups_) group /= name;
}

base::Strings ZoneLimits::cgroup_folders() const {
  base::Strings folders;
  for (const auto& [controller, group] : groups_) folders.push_back(group);
  return folders;
}

void ZoneLimits::enforce(std::uint64_t inits) {
  std::erase_if(groups_, [&](const auto& group) {
    try {
      configure(group.first, group.second, inits);
      return false;
    } catch (const std::system_error&) {
      return true;
    }
  });
  if (entrances_.empty()) request_.unified_cgroup = false;
  fall_back(inits);
}

void ZoneLimits::leave_to_engine(std::set<std::string> controllers) {
  by_engine_ = std::move(controllers);
  if (!wanted_.cpus) by_engine_.erase("cpu");
  fall_back(1);
}

void ZoneLimits::watch_container(int cgroups) {
  const auto events = [&](const std::string& controller, const std::string& v2, const std::string& v1) {
    if (!has_cgroup(controller)) return base::Fd();
    // In v1 each controller is a mount of its own.
    const std::string path = ::faccessat(cgroups, v2.c_str(), F_OK, 0) == 0 ? v2 : controller + "/" + v1;
    return base::Fd(::openat(cgroups, path.c_str(), O_RDONLY | O_CLOEXEC));
  };
  memory_events_ = events("memory", "memory.events", "memory.oom_control");
  pids_events_ = events("pids", "pids.events", "pids.events");
}

void ZoneLimits::configure(const std::string& controller, const base::Path& group, std::uint64_t inits) {
  const bool v2 = request_.unified_cgroup;
  if (::mkdir(group.c_str(), 0755) != 0 && errno != EEXIST) base::throw_errno("create a cgroup");
  if (controller == "memory") {
    base::write_file(group / (v2 ? "memory.max" : "memory.limit_in_bytes"), std::to_string(memory_bytes_));
    limit_swap(group / (v2 ? "memory.swap.max" : "memory.memsw.limit_in_bytes"), v2 ? 0 : memory_bytes_);
    memory_events_ = base::open_file(group / (v2 ? "memory.events" : "memory.oom_control"), O_RDONLY);
  } else if (controller == "pids") {
    base::write_file(group / "pids.max", std::to_string(pids_ + inits));
    pids_events_ = base::open_file(group / "pids.events", O_RDONLY);
  } else if (wanted_.cpus) {
    // Even without a quota, the group makes all of a zone's processes share one turn on each core.
    const std::string quota = std::to_string(std::llround(*wanted_.cpus * kCpuPeriodMicros));
    base::write_file(group / (v2 ? "cpu.max" : "cpu.cfs_quota_us"), quota);
  }
  entrances_[group] =
      v2 ? base::open_file(group, O_RDONLY | O_DIRECTORY) : base::open_file(group / "tasks", O_WRONLY);
}

void ZoneLimits::fall_back(std::uint64_t inits) {
  ProcessLimits& limits = request_.limits;
  limits.file_bytes = disk_bytes_;
  // No rlimit will do for memory: each counts what is only reserved, and sanitizers reserve terabytes.
  if (!has_cgroup("memory")) limits.memory_bytes = wanted_.memory_bytes.value_or(0);
  // RLIMIT_NPROC counts all of the zones' user namespace. The one extra is the launcher, which may be in it.
  if (!has_cgroup("pids")) limits.processes = pids_ + inits + 1;
  if (!wanted_.cpus) return;
  limits.cores_by_quota = has_cgroup("cpu");
  if (!limits.cores_by_quota && *wanted_.cpus < 1) {
    throw policy::Halt(
        policy::HaltReason::isolation_unsatisfiable,
        fmt::format("--cpus {} takes a cgroup with the cpu controller: ask for whole cores, or, {}",
                    *wanted_.cpus, kDelegationRemedy));
  }
  limits.cores = static_cast<std::uint64_t>(limits.cores_by_quota ? std::ceil(*wanted_.cpus) : *wanted_.cpus);
  // From the current one onwards, so that runs side by side don't all take the same ones.
  limits.first_core = std::max(::sched_getcpu(), 0);
}

std::vector<int> ZoneLimits::cgroup_fds() const {
  std::vector<int> fds;
  fds.reserve(entrances_.size());
  for (const auto& [group, entrance] : entrances_) fds.push_back(entrance.get());
  return fds;
}

ZoneLimits::Events ZoneLimits::events() const {
  return {counter(memory_events_, "oom_kill"), counter(pids_events_, "max")};
}

std::vector<Layer> ZoneLimits::layers() const {
  const std::string own = request_.unified_cgroup ? "cgroup v2" : "cgroup v1";
  const std::string cgroup = by_engine_.empty() ? own : "the container's cgroup";
  const auto how = [&](const std::string& controller, std::string_view otherwise) {
    return has_cgroup(controller) ? cgroup : fmt::format("{}; {}", otherwise, kDelegationRemedy);
  };
  const std::string cores =
      wanted_.cpus ? fmt::format("{} cores", has_cgroup("cpu") ? *wanted_.cpus : std::floor(*wanted_.cpus))
                   : "a fair share";
  const bool cpu = has_cgroup("cpu") || wanted_.cpus;
  return {{"memory limit", true,
           fmt::format("{}, by {}", policy::format_size(memory_bytes_), how("memory", "sampling")),
           has_cgroup("memory")},
          {"process limit", true, fmt::format("{}, by {}", pids_, how("pids", "rlimit")), has_cgroup("pids")},
          {"cpu limit", cpu,
           cpu ? fmt::format("{}, by {}", cores, how("cpu", "affinity"))
               : fmt::format("none without --cpus; {}", kDelegationRemedy),
           has_cgroup("cpu")},
          {"disk limit", true,
           fmt::format("{} in /work, by rlimit and sampling; {} of scratch space",
                       policy::format_size(disk_bytes_), policy::format_size(scratch_bytes()))},
          {"time limit", true, policy::format_duration(wanted_.step_timeout) + " a step"}};
}

}  // namespace bulkhead::zones
