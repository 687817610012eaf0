#pragma once

#include <string>

#include "policy/formats/loop_file/reading.h"

// The presets that have been fetched from the operator's registry, each by its id: OWNER/NAME@COMMIT. A
// commit says all that is in one, so it is fetched once and runs need no network for it.
namespace bulkhead::runner {

// Empty if it has not been fetched.
policy::NeighbourReader open_preset(const std::string& id);
// From $BULKHEAD_PRESET_REGISTRY, or else GitHub. The caller has the operator's consent. Throws policy::Halt.
void fetch_preset(const std::string& id);

}  // namespace bulkhead::runner
