#pragma once

#include "zones/runtime.h"

namespace bulkhead::zones {

// Zones that podman or docker builds from the policy's images, as those are now.
std::unique_ptr<Runtime> make_container_runtime(const RuntimeOptions& options);

}  // namespace bulkhead::zones
