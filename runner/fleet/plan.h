#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/files.h"
#include "policy/settings.h"
#include "runner/fleet/members.h"

namespace bulkhead::runner::fleet {

// All that a fleet's pods are told. It is settled where the manifests are rendered, and holds no key.
struct Plan {
  std::string name;
  std::vector<Member> members;
  // With the loop file, and the files that it refers to, frozen in them. Its requests have been granted.
  policy::RunSettings settings;
  std::string authorities;  // PEM, in place of the settings' own files
  std::vector<Remote> submodule_folders;
  int retries = 6;
  bool resume = false;  // runs that an earlier Job left at a cap or a gate go on

  // By file name, for a ConfigMap.
  std::map<std::string, std::string> files() const;
  // Throws policy::UsageError, also for another release's plan, whose settings this one might pass over.
  static Plan load(const base::Path& folder);

  // The same for two plans that differ in no setting but caps and limits.
  std::string loop_digest() const;
};

// The folders that are mounted in a pod.
struct PodFolders {
  base::Path root = "/bulkhead";

  base::Path plan() const { return root / "plan"; }
  base::Path secret() const { return root / "secret"; }
  // Shared by all pods, and outlives them.
  base::Path volume() const { return root / "volume"; }
  // These two go with the pod. The second is never written to a disk.
  base::Path scratch() const { return root / "scratch"; }
  base::Path memory() const { return root / "memory"; }
};

}  // namespace bulkhead::runner::fleet
