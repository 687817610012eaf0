#pragma once

#include <string>

#include "policy/settings.h"
#include "zones/runtime.h"

namespace bulkhead::runner {

// A digest of all that set-up is given besides the work tree: its command, variables, hosts, toolchains or
// image, and mounts. `registries` describes where its presets lead. Throws std::runtime_error, saying why, if
// some of that can't be told.
std::string describe_surroundings(const policy::RunSettings& settings, const std::string& subdir,
                                  const zones::Runtime& runtime, const std::string& registries);

}  // namespace bulkhead::runner
