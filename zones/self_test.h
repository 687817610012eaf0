#pragma once

#include <vector>

#include "zones/runtime.h"

namespace bulkhead::zones {

struct Diagnosis {
  // The runtime's own account, corrected by what commands in real zones were seen to do, and then the
  // guarantees that no single layer gives.
  std::vector<Layer> layers;
  // The names of those that were claimed, and did not hold.
  base::Strings broken;
};

// Throws as make_runtime does when no zone can be had at all.
Diagnosis diagnose(const RuntimeOptions& options);

}  // namespace bulkhead::zones
