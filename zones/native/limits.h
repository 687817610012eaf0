#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "policy/zone.h"
#include "zones/native/cgroup_parents.h"
#include "zones/native/protocol.h"

namespace bulkhead::zones {

// For a step whose policy names no limit.
std::uint64_t default_memory();

// A run's limits, and how this host enforces each: by a cgroup that all its zones share, one after the
// other, or else by process limits and the watchdog.
class ZoneLimits {
 public:
  // How often a cgroup has stopped something.
  struct Events {
    std::uint64_t memory = 0;
    std::uint64_t pids = 0;
  };

  // Creates nothing yet, so that the launcher can first be told what to remove.
  ZoneLimits(const policy::Limits& wanted, CgroupParents parents);
  base::Strings cgroup_folders() const;
  // `inits` is how many zones exist at a time. Throws policy::Halt for a required limit that can't be had.
  void enforce(std::uint64_t inits);
  // In place of enforce, where a container engine makes each zone's cgroup with these controllers.
  void leave_to_engine(std::set<std::string> controllers);
  // From here events() reads that cgroup, through the container's /sys/fs/cgroup.
  void watch_container(int cgroups);

  const policy::Limits& wanted() const { return wanted_; }
  const std::map<std::string, base::Path>& groups() const { return groups_; }
  std::uint64_t memory_bytes() const { return memory_bytes_; }
  std::uint64_t pids() const { return pids_; }
  std::uint64_t disk_bytes() const { return disk_bytes_; }
  // Scratch files live in memory.
  std::uint64_t scratch_bytes() const { return std::min(memory_bytes_, disk_bytes_); }
  bool has_cgroup(const std::string& controller) const {
    return groups_.contains(controller) || by_engine_.contains(controller);
  }
  bool left_to_engine() const { return !by_engine_.empty(); }

  const ZoneRequest& request() const { return request_; }
  std::vector<int> cgroup_fds() const;
  Events events() const;
  std::vector<Layer> layers() const;

 private:
  void configure(const std::string& controller, const base::Path& group, std::uint64_t inits);
  void fall_back(std::uint64_t inits);

  policy::Limits wanted_;
  std::uint64_t memory_bytes_;
  std::uint64_t pids_;
  std::uint64_t disk_bytes_;
  std::map<std::string, base::Path> groups_;  // by controller
  std::map<base::Path, base::Fd> entrances_;  // by group
  std::set<std::string> by_engine_;           // controllers
  base::Fd memory_events_;
  base::Fd pids_events_;
  ZoneRequest request_;
};

}  // namespace bulkhead::zones
