#pragma once

#include <sys/types.h>

#include <map>
#include <string>

#include "base/files.h"

namespace bulkhead::zones {

// Where this process may create cgroups: always beneath the one that it is in, or in a scope of its own.
struct CgroupParents {
  bool unified = false;
  std::map<std::string, base::Path> by_controller;  // those of memory, pids and cpu that can be had
};

// On cgroup v2 this may move the launcher, and this process too, into a leaf: a group that holds processes
// can't give its children limits.
CgroupParents find_cgroup_parents(pid_t launcher);

// This process's own group in the cgroup v1 hierarchy that has the controller, if that is mounted.
std::optional<base::Path> own_v1_group(std::string_view controller);

}  // namespace bulkhead::zones
