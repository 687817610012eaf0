#pragma once

#include <string>
#include <vector>

#include "zones/container/engine.h"
#include "zones/container/handshake.h"
#include "zones/native/limits.h"

namespace bulkhead::zones {

// One of the operator's `--mount-ro` paths.
struct GrantedPath {
  std::string host;    // the real path
  std::string inside;  // as the operator wrote it
  bool folder = false;
  base::Strings masks;  // real paths beneath it that zones must not see
};

// Throws as the native runtime does for a path that can't be allowed.
std::vector<GrantedPath> granted_paths(const RuntimeOptions& options);

// What a run's containers have in common.
struct ContainerSettings {
  policy::ZonePolicy policy;
  EngineTraits engine;
  base::Owner user;  // the same inside and on the host
  std::vector<GrantedPath> granted;
  base::Path folder;  // holds what write_shared_files wrote, and each container's socket

  // Whether containers run under gVisor's runsc, on a kernel of their own.
  bool has_own_kernel() const;
};

// Throws policy::Halt for a limit or a mount that can't be had on such a kernel.
void check_for_own_kernel(const ContainerSettings& settings);

// The user whom this process's containers run as. Never root.
base::Owner container_user();
// The seccomp profile and the zones' own files of /etc.
void write_shared_files(const ContainerSettings& settings);

// How to start one step's container. The command and its variables are no part of it: they go to init
// over its socket, and so appear neither in the process list nor in the engine's records.
struct ContainerLaunch {
  std::string name;
  base::Path socket;
  base::Strings argv;
  ContainerPlan plan;
  bool home_is_overlay = false;
};

// `shared` is for an agent and its commands: a host folder that holds `tmp`, which both have as /tmp.
ContainerLaunch plan_container(const ContainerSettings& settings, const ZoneLimits& limits,
                               const StepPlan& step, const std::string& image, const std::string& name,
                               const base::Path& shared = {});

// The command line for such a step, without asking the engine or writing anything. Words in capitals stand
// for what only a run can know.
base::Strings preview_container(const RuntimeOptions& options, const Step& step);

}  // namespace bulkhead::zones
