#pragma once

#include "runner/engine/engine.h"

namespace bulkhead::runner {

// The StageRunner of the session that has those parts. The caller must not hold a place in the host's queue,
// for which the stages would wait for ever.
HaltedStages run_stages_of(const EngineParts& parts, const std::vector<StageOrder>& orders,
                           const StageAllowances& allowances);

// The operator reads the run's summary, not its stages', and must learn there of a host to allow.
void add_refusals_of_stages(const RunState& run, records::Halted& halted);

}  // namespace bulkhead::runner
