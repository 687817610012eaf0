#pragma once

#include <vector>

#include "base/files.h"
#include "zones/runtime.h"

namespace bulkhead::zones {

// Confines the calling process, which must still be single-threaded, for work as a network service. It
// keeps its descriptors, threads and IP sockets, and may read `readable`. It loses root, capabilities,
// other files, exec and access to other processes. Returns the layers that hold; throws without seccomp.
std::vector<Layer> confine_service(const std::vector<base::Path>& readable);

}  // namespace bulkhead::zones
