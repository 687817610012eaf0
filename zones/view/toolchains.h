#pragma once

#include "base/system.h"
#include "zones/view/host_paths.h"

namespace bulkhead::zones {

// Shows what the programs on the operator's PATH need in order to run, and likewise `programs`, which are
// names or absolute paths. Returns the variables that go with them, PATH included. What lies in `work_path`
// is there already.
base::Environment show_toolchains(HostPaths& paths, const base::Strings& programs,
                                  const std::string& work_path);

}  // namespace bulkhead::zones
