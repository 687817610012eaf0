#pragma once

#include "base/text.h"
#include "policy/net/host.h"

namespace bulkhead::runner::presets {

// The parts of a registry's path that are secret: those from the user's variables, and those that look
// random.
base::Strings path_tokens(const policy::Url& url);

}  // namespace bulkhead::runner::presets
