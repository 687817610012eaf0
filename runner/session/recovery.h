#pragma once

#include "runner/record/journal.h"

namespace bulkhead::runner {

// A power cut can leave the journal's last records without the commits or outputs that they name. This finds
// the first such record and journals that the effects from there on are lost, so that they are done again.
// For a run that did not halt, under its lock.
void withdraw_lost_effects(const RunDir& run, const EventVisitor& observer = {});

}  // namespace bulkhead::runner
