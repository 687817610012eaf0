#pragma once

#include <vector>

#include "zones/native/limits.h"
#include "zones/view/entry.h"

namespace bulkhead::zones {

// Whether the operator named a limit that programs size their heaps or thread pools by.
bool has_visible_limits(const ZoneLimits& limits);
// The files in which programs look for those limits, once they are enforced.
std::vector<Entry> visible_limits(const ZoneLimits& limits);

}  // namespace bulkhead::zones
