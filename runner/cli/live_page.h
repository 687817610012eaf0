#pragma once

#include "runner/record/store.h"

namespace bulkhead::runner {

// Starts `report --serve` for the run that this process drives, and tells its address. The server ends by
// itself once this process has. A failure is only a warning.
void open_live_page(const RunDir& run);

}  // namespace bulkhead::runner
