#pragma once

#include "base/text.h"

namespace bulkhead::zones {

// Removes groups whose processes have all been killed. A missing one is no error.
void remove_cgroups(const base::Strings& folders) noexcept;

}  // namespace bulkhead::zones
