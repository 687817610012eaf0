#include "zones/native/watchdog.h"

#include <sys/vfs.h>

#include <algorithm>
#include <csignal>
#include <system_error>

#include <fmt/format.h>

#include "zones/kernel/process_table.h"

namespace bulkhead::zones {
namespace {

constexpr policy::Duration kShortestInterval(50);
// Nothing else stops a process that fills memory, which takes far less time than filling a disk.
constexpr policy::Duration kShortestMemoryInterval(5);
// Faster than most hosts can fill memory or a disk. The next check is due when the headroom could be gone
// at this rate, so an idle zone far from its limits costs nothing.
constexpr std::uint64_t kFastestBytesPerMs = 4 << 20;

struct statfs space_of(int fd) {
  struct statfs info{};
  base::checked("statfs", [&] { return ::fstatfs(fd, &info); });
  return info;
}

// Counts a page that several processes share once, but is slow and not always allowed.
std::uint64_t proportional_bytes(int proc, const ProcessInfo& process) {
  try {
    const auto table = base::read_beneath(proc, fmt::format("{}/smaps_rollup", process.pid), 1 << 16);
    const auto kilobytes = keyed_number(table.value_or(""), "Pss:");
    return kilobytes ? *kilobytes * 1024 : process.resident_bytes;
  } catch (const std::system_error&) {
    return 0;  // it has ended
  }
}

}  // namespace

Watchdog::Watchdog(const ZoneLimits& limits, std::vector<DiskMeter*> disks)
    : limits_(limits),
      disks_(std::move(disks)),
      events_before_(limits.events()),
      next_check_(Clock::now() + (limits.request().limits.memory_bytes == 0 ? kShortestInterval
                                                                            : kShortestMemoryInterval)) {}

void Watchdog::watch(int proc, const std::vector<int>& scratch) {
  procs_.push_back(proc);
  scratch_.insert(scratch_.end(), scratch.begin(), scratch.end());
}

std::uint64_t Watchdog::scratch_used() const {
  std::uint64_t used = 0;
  for (const int place : scratch_) {
    const auto space = space_of(place);
    used += (space.f_blocks - space.f_bfree) * space.f_frsize;
  }
  return used;
}

std::uint64_t Watchdog::disk_headroom() {
  // The kernel bounds each scratch file system, but a container has several, and a step may have two zones.
  if (scratch_.size() > 1 && scratch_used() > limits_.disk_bytes()) return 0;
  std::uint64_t least = UINT64_MAX;
  for (DiskMeter* disk : disks_) least = std::min(least, disk->headroom(procs_));
  return least;
}

std::uint64_t Watchdog::memory_headroom() const {
  // An engine gives each container a cgroup of its own, and none holds their sum.
  if (limits_.has_cgroup("memory") && (procs_.size() == 1 || !limits_.left_to_engine())) return UINT64_MAX;
  const auto total = [&](const auto& bytes_of) {
    std::uint64_t sum = scratch_used();
    for (const int proc : procs_) {
      for (const auto& process : list_processes(proc)) sum += bytes_of(proc, process);
    }
    return sum;
  };
  std::uint64_t used = total([](int, const ProcessInfo& process) { return process.resident_bytes; });
  if (used >= limits_.memory_bytes()) used = total(proportional_bytes);
  return limits_.memory_bytes() - std::min(limits_.memory_bytes(), used);
}

std::optional<Ending> Watchdog::check() {
  const auto started = Clock::now();
  if (started < next_check_) return std::nullopt;
  const std::uint64_t disk = disk_headroom();
  const std::uint64_t memory = memory_headroom();
  const auto time_to_fill = [&](std::uint64_t bytes, policy::Duration least) {
    return std::max(policy::Duration(std::min(bytes, limits_.disk_bytes()) / kFastestBytesPerMs), least);
  };
  const auto safe =
      std::min(time_to_fill(disk, kShortestInterval), time_to_fill(memory, kShortestMemoryInterval));
  // Close to a limit, measuring takes at most a fifth of the time.
  const auto now = Clock::now();
  next_check_ = now + std::max<Clock::duration>(safe, (now - started) * 4);
  if (disk == 0) return Ending::out_of_disk;
  if (memory == 0) return Ending::out_of_memory;
  return std::nullopt;
}

std::optional<Ending> Watchdog::limit_met(const Report& report) {
  if (disk_headroom() == 0 || report.status == 128 + SIGXFSZ) return Ending::out_of_disk;
  // A command that succeeded has coped with whatever it was refused.
  if (report.status == 0) return std::nullopt;
  const auto events = limits_.events();
  if (events.memory > events_before_.memory) return Ending::out_of_memory;
  // Without a cgroup nothing counts refused forks, so a zone that ended full is the only sign.
  const bool ended_full = report.leftovers >= std::max<std::uint64_t>(limits_.pids() - 1, 1);
  if (events.pids > events_before_.pids || ended_full) return Ending::out_of_pids;
  for (const int place : scratch_) {
    if (const auto space = space_of(place); space.f_bavail != 0 && space.f_ffree != 0) continue;
    return limits_.scratch_bytes() < limits_.disk_bytes() ? Ending::out_of_memory : Ending::out_of_disk;
  }
  return std::nullopt;
}

std::string Watchdog::explain(Ending ending) const {
  if (ending == Ending::out_of_memory) {
    return fmt::format("ran into the memory limit of {}; --memory raises it",
                       policy::format_size(limits_.memory_bytes()));
  }
  if (ending == Ending::out_of_pids) {
    return fmt::format("ran into the limit of {} processes and threads; --pids raises it", limits_.pids());
  }
  return fmt::format("ran into the disk limit of {}; --disk raises it",
                     policy::format_size(limits_.disk_bytes()));
}

}  // namespace bulkhead::zones
