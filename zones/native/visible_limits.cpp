#include "zones/native/visible_limits.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "zones/kernel/cores.h"
#include "zones/kernel/process_table.h"

namespace bulkhead::zones {
namespace {

constexpr std::string_view kZoneCgroups = "/sys/fs/cgroup";

// The JVM, Go and .NET look for cgroups in the mount table, so these have to be real ones.
void show_cgroups(const ZoneLimits& limits, std::vector<Entry>& entries) {
  if (limits.request().unified_cgroup) {
    entries.push_back({Entry::Kind::cgroup, std::string(kZoneCgroups), limits.groups().begin()->second});
    return;
  }
  for (const auto& [controller, group] : limits.groups())
    entries.push_back({Entry::Kind::cgroup, fmt::format("{}/{}", kZoneCgroups, controller), group});
  if (!limits.has_cgroup("memory")) return;
  // The JVM ignores every limit unless these are mounted too. They are the host's groups, so they are
  // covered.
  for (const char* controller : {"cpu", "cpuacct", "cpuset"}) {
    const auto group = own_v1_group(controller);
    if (!group || limits.has_cgroup(controller)) continue;
    // Where `cpu` shares its hierarchy with this one, it is mounted already.
    std::error_code missing;
    if (limits.has_cgroup("cpu") && equivalent(limits.groups().at("cpu").parent_path(), *group, missing))
      continue;
    const std::string place = fmt::format("{}/{}", kZoneCgroups, controller);
    entries.insert(entries.end(), {{Entry::Kind::cgroup, place, *group}, {Entry::Kind::mask, place}});
  }
}

void show_memory(const ZoneLimits& limits, std::vector<Entry>& entries) {
  const std::uint64_t host = keyed_number(base::read_file("/proc/meminfo"), "MemTotal:").value_or(0);
  const std::uint64_t kilobytes = std::min(host, limits.memory_bytes() / 1024);
  std::string table;
  for (const char* row : {"MemTotal:", "MemFree:", "MemAvailable:"})
    table += fmt::format("{:<16}{:>8} kB\n", row, kilobytes);
  for (const char* row : {"Buffers:", "Cached:", "SwapCached:", "Active:", "Inactive:", "SwapTotal:",
                          "SwapFree:", "Shmem:", "Slab:", "SReclaimable:"})
    table += fmt::format("{:<16}{:>8} kB\n", row, 0);
  entries.push_back({Entry::Kind::proc, "/proc/meminfo", table});
  if (limits.has_cgroup("memory") || limits.request().unified_cgroup) return;
  // Node and many scripts read these by name, in either version's layout.
  for (const char* name :
       {"memory.max", "memory.high", "memory/memory.limit_in_bytes", "memory/memory.soft_limit_in_bytes"}) {
    entries.push_back({Entry::Kind::file, fmt::format("{}/{}", kZoneCgroups, name),
                       fmt::format("{}\n", limits.memory_bytes())});
  }
}

// The paragraphs of /proc/cpuinfo that are about these cores, or about none.
std::string describe_cores(const std::vector<int>& cores) {
  const std::string all = base::read_file("/proc/cpuinfo");
  std::string kept;
  bool wanted = true;
  for (const std::string_view line : base::lines(all)) {
    if (line.starts_with("processor\t")) {
      const auto core = base::parse_number<int>(base::trim(line.substr(line.find(':') + 1)));
      wanted = std::ranges::count(cores, core.value_or(-1)) != 0;
    }
    if (wanted) kept.append(line).append("\n");
    if (line.empty()) wanted = true;
  }
  return kept;
}

}  // namespace

bool has_visible_limits(const ZoneLimits& limits) {
  return limits.wanted().memory_bytes || limits.wanted().cpus;
}

std::vector<Entry> visible_limits(const ZoneLimits& limits) {
  std::vector<Entry> entries;
  show_cgroups(limits, entries);
  if (limits.wanted().memory_bytes) show_memory(limits, entries);
  if (const ProcessLimits& process = limits.request().limits; process.cores != 0) {
    const std::vector<int> cores = choose_cores(process.cores, process.first_core);
    // The C library counts these, whatever the affinity is.
    entries.push_back(
        {Entry::Kind::mask, "/sys/devices/system/cpu/online", fmt::format("{}\n", fmt::join(cores, ","))});
    entries.push_back({Entry::Kind::proc, "/proc/cpuinfo", describe_cores(cores)});
  }
  return entries;
}

}  // namespace bulkhead::zones
