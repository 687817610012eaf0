#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/text.h"

namespace bulkhead::policy {

// What is held still, so that a check gives the same verdict on another day and another host.
struct HermeticSettings {
  std::string timezone;
  std::string locale;
  std::optional<std::uint32_t> seed;
  std::string clock;            // the time, in RFC 3339, at which each step of the exec zone starts
  base::Strings variables;      // that the loop file expects the zones to have
  bool pinned_tools = false;    // their versions are recorded, and must be the same in every session
  bool halt_on_egress = false;  // an attempt to go beyond the allowlist stops the run
};

}  // namespace bulkhead::policy
