#pragma once

#include "zones/runtime.h"

namespace bulkhead::zones {

// Zones made of this kernel's namespaces, seccomp, Landlock and cgroups.
std::unique_ptr<Runtime> make_native_runtime(const RuntimeOptions& options);

}  // namespace bulkhead::zones
