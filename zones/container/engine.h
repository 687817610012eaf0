#pragma once

#include <optional>
#include <set>
#include <string>

#include "base/subprocess.h"

namespace bulkhead::zones {

// What shapes an engine's command line.
struct EngineTraits {
  std::string program;  // "podman" or "docker"
  std::string version;
  std::string oci_runtime;  // the one that it uses unless told otherwise
  bool rootless = false;
  std::set<std::string> controllers;  // those of memory, pids and cpu that it can set limits with
  bool presumed = false;              // the engine was not asked, and has no version or oci_runtime here

  bool is_podman() const { return program == "podman"; }
  // The start of a command line.
  base::Strings client() const;
};

// An image that is on this host, as it was when the run started.
struct Image {
  std::string name;
  std::string id;      // the digest of its configuration, which pins every layer and is what is run
  std::string digest;  // of its manifest, by which a registry knows it; empty if it has none
  base::Environment variables;
};

// For the receipt's layers, and back.
std::string describe_image(const Image& image);
std::string image_id_in(const std::string& description);

// The engine's client, with the variables that configure it and no others: it never holds a key.
base::Command engine_command(base::Strings argv);

// What an ordinary user's podman is most likely to be, since `podman info` takes longer than a container
// does. A container must bear it out before it is given a command. Nothing for any other engine.
std::optional<EngineTraits> presume_engine(const std::string& program);
// Whether a container's /sys/fs/cgroup, of version 2, shows these limits or lower ones.
bool cgroup_holds(const base::Path& cgroup, std::uint64_t memory_bytes, std::uint64_t pids);

// Both throw policy::Halt (isolation_unsatisfiable) with the remedy. Neither starts a container or pulls.
EngineTraits inspect_engine(const std::string& program);
Image inspect_image(const EngineTraits& engine, const std::string& name);

}  // namespace bulkhead::zones
