#pragma once

#include <csignal>
#include <string_view>

#include "policy/units.h"
#include "runner/record/store.h"

// The process that drives a run, as other commands see it.
namespace bulkhead::runner {

// Interrupts a run as SIGTERM does, but has it halt as heartbeat_stale.
inline constexpr int kStaleSignal = SIGUSR1;
inline constexpr std::string_view kStaleMessage =
    "the run showed no sign of life, so the watchdog stopped it";

// Readable once the process has ended; empty when there is none.
base::Fd open_controller(const RunDir& run);

// Sends the signal and, if the process outlasts `patience`, kills it: its zones and keys end with it, and
// the run can be resumed. Throws policy::Halt if the run is still being driven after that.
void end_controller(const RunDir& run, int signal, policy::Duration patience);

}  // namespace bulkhead::runner
