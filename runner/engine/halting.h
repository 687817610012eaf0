#pragma once

#include <functional>

#include "runner/engine/engine.h"

// The end of a session, and what may be added to a run afterwards. Each leaves a freshly signed receipt.
namespace bulkhead::runner {

// Removes the run's trees, records the halt with any further `members`, and signs. The caller holds the lock.
void record_halt(const RunDir& run, Journal& journal, const Conclusion& end, const base::Json& members);

// Gives a run whose controller died its halt and its receipt. Does nothing to one that has halted.
void record_halt_of_crashed_run(const RunDir& run, const Conclusion& end);

// Lets `amend` add events to a halted run. Throws policy::Halt for one that is running or has crashed.
void amend_halted_run(const RunDir& run,
                      const std::function<void(const base::Json& summary, Journal&)>& amend);

}  // namespace bulkhead::runner
