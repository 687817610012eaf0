#pragma once

#include <functional>

#include "runner/engine/engine.h"

// The end of a session, and what may be added to a run afterwards. Each leaves a freshly signed receipt.
namespace bulkhead::runner {

// `halted` with the members that say how the session ended.
records::Halted with_conclusion(records::Halted halted, const Conclusion& end);
// Records any turn that is still open, removes the run's trees, records the halt, and signs. The caller holds
// the lock.
void record_halt(Journal& journal, records::Halted halted);

// For a run whose controller died: brings its journal into line with the disk, and records the turn that was
// under way. The caller holds the lock.
void recover_crashed_run(const RunDir& run);
// The same for a command that is about to show or hand over the work. Does nothing to any other run.
void recover_if_crashed(const RunDir& run);

// Gives a run whose controller died its halt and its receipt. Does nothing to one that has halted.
void record_halt_of_crashed_run(const RunDir& run, const Conclusion& end);

// Lets `amend` add events to a halted run. Throws policy::Halt for one that is running or has crashed.
void amend_halted_run(const RunDir& run, const std::function<void(Journal&)>& amend);

// Sends the notices that a LoopSpec or LoopFlow file asks for, and journals them. Returns warnings.
base::Strings notify_of_halt(const RunDir& run, const policy::RunSettings& settings);

}  // namespace bulkhead::runner
