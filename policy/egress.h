#pragma once

#include <string>

#include "base/text.h"

namespace bulkhead::policy {

// The operator's grants, as they were written. policy/net/egress_policy.h gives them their meaning.
struct EgressSettings {
  base::Strings allow;         // [METHOD,... ]HOST[:PORT][/PATH]
  base::Strings tunnel;        // HOST:PORT
  base::Strings resolve;       // NAME=ADDRESS
  base::Strings setup_allow;   // as `allow`, or a registry preset
  base::Strings upstream_cas;  // absolute paths of PEM files
  base::Strings secrets;       // NAME@HOST
  std::string upstream_proxy;  // URL
  // Keeps the presets of `setup_allow` from the agent.
  bool presets_for_setup_only = false;
};

// What a step may reach.
enum class Grant {
  setup,  // the set-up allowlist
  hosts,  // the allowlist
  agent,  // the allowlist, the model and the secrets
};

}  // namespace bulkhead::policy
