#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/system.h"
#include "base/text.h"
#include "policy/egress.h"
#include "policy/host/host_policy.h"
#include "policy/net/egress_policy.h"
#include "proxy/control/messages.h"
#include "zones/runtime.h"

namespace bulkhead::runner {

// What an allowlist comes to, once each preset has become the registries that the user's own package manager
// would use. No setting of the repository's is read.
struct Registries {
  // The list's own rules, and one for each server that a preset downloads from.
  base::Strings rules;
  std::vector<policy::Registry> registries;
  // What points the zone's package managers at the same registries. It holds no login, and is the same
  // from run to run.
  base::Environment env;
  std::map<std::string, std::string> home_files;
  std::vector<proxy::RegistryLogin> logins;  // for the proxy alone

  // Adds the variables, and the files that the step's home does not have yet.
  void configure(zones::Step& step) const;
};

base::Strings preset_names();

// These throw policy::UsageError. The first reads no settings and runs no program.
policy::EgressSettings without_presets(policy::EgressSettings settings);
// Of --setup-allow, and of --egress-allow.
Registries find_registries(const policy::EgressSettings& settings);
Registries find_allowed_registries(const policy::EgressSettings& settings);

// A host's policy may keep from the agent a registry that it lets set-up use.
policy::PlannedRegistries plan_registries(const Registries& setup, const Registries& allowed,
                                          const std::optional<policy::HostCeilings>& ceilings);

}  // namespace bulkhead::runner
