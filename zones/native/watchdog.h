#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "zones/native/disk_meter.h"
#include "zones/native/limits.h"

namespace bulkhead::zones {

// Keeps one step within the limits that the kernel can't enforce, and tells which limit ended it.
class Watchdog {
 public:
  using Clock = std::chrono::steady_clock;

  Watchdog(const ZoneLimits& limits, std::vector<DiskMeter*> disks);
  // For each of the step's zones: loans of its own file systems.
  void watch(int proc, const std::vector<int>& scratch);

  Clock::time_point next_check() const { return next_check_; }
  // The limit that the zone is over, if it is time to look and there is one.
  std::optional<Ending> check();
  // Once the zone is dead: the limit that it ran into, if any.
  std::optional<Ending> limit_met(const Report& report);
  std::string explain(Ending ending) const;

 private:
  std::uint64_t disk_headroom();
  std::uint64_t memory_headroom() const;
  std::uint64_t scratch_used() const;

  const ZoneLimits& limits_;
  std::vector<DiskMeter*> disks_;
  std::vector<int> procs_;
  std::vector<int> scratch_;
  ZoneLimits::Events events_before_;
  Clock::time_point next_check_;
};

}  // namespace bulkhead::zones
