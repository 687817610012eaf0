#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"
#include "policy/units.h"

namespace bulkhead::policy {

enum class Zone { setup, agent, exec };

constexpr std::string_view name(Zone zone) {
  return zone == Zone::setup ? "setup" : zone == Zone::agent ? "agent" : "exec";
}

// A limit that is set is required. One that isn't has a default, applied wherever the host can.
struct Limits {
  static constexpr std::uint64_t kDefaultPids = 4096;
  static constexpr std::uint64_t kDefaultDiskBytes = 20ULL << 30;

  std::optional<std::uint64_t> memory_bytes;
  std::optional<double> cpus;
  std::optional<std::uint64_t> pids;
  std::optional<std::uint64_t> disk_bytes;
  Duration step_timeout = std::chrono::minutes(30);
};

inline constexpr std::string_view kNativeRuntime = "native";

// What the operator chose for every zone of a run.
struct ZonePolicy {
  base::Strings mounts_ro;  // absolute host paths, shown at the same place
  base::Strings env;        // NAME=VALUE, or NAME for the operator's own value
  base::Strings services;   // shell commands, started inside each zone
  Limits limits;
  std::string runtime{kNativeRuntime};  // or a container engine: "podman" or "docker"
  // The rest are for a container engine. Set-up runs in the exec image.
  std::string agent_image;
  std::string exec_image;
  std::string oci_runtime;  // empty: the engine's own choice

  bool in_containers() const { return runtime != kNativeRuntime; }
};

}  // namespace bulkhead::policy
