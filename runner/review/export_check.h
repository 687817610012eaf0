#pragma once

#include "runner/review/record.h"

namespace bulkhead::runner::review {

// Adds a fault to a record whose receipt holds for each of an export's other files that is not as it was
// signed, and says whether the patch is there.
void check_export(Record& record, const Keyring& keyring);

}  // namespace bulkhead::runner::review
