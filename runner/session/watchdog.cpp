#include "runner/session/watchdog.h"

#include <algorithm>

#include "proxy/audit/audit_log.h"
#include "runner/record/controller.h"
#include "runner/record/status.h"
#include "runner/session/halting.h"

namespace bulkhead::runner {
namespace {

using FileTime = std::filesystem::file_time_type;

FileTime last_sign_of_life(const RunDir& run) {
  FileTime latest = FileTime::min();
  for (const auto& file :
       {run.journal(), run.console(), run.proxy_log(), run.spend_ledger(), run.path / proxy::kSlotsName}) {
    std::error_code missing;
    latest = std::max(latest, last_write_time(file, missing));
  }
  return latest;
}

}  // namespace

bool goes_stale(const RunDir& run, policy::Duration timeout, bool once) {
  const auto waits = [&](const RunStatus& now) {
    return now.gate || now.phase == Phase::queued ||
           (now.step == "agent" && stored_settings(run).loop.interactive);
  };
  const base::Fd controller = open_controller(run);
  if (!controller) return false;
  const auto tick =
      std::clamp<policy::Duration>(timeout / 10, std::chrono::milliseconds(1), std::chrono::seconds(5));
  FileTime seen = last_sign_of_life(run);
  auto silence = std::chrono::floor<policy::Duration>(FileTime::clock::now() - seen);
  for (;;) {
    if (silence >= timeout) {
      // A run that waits at its terminal for a person, or for its turn, is not wedged.
      if (!waits(status_of(run))) return true;
      silence = {};
    }
    if (once || base::readable(controller.get(), static_cast<int>(tick.count()))) return false;
    // Ticks are counted and no clock is read: while the machine slept, or every process was stopped, the run
    // had no chance to show life, and all that time counts as one tick.
    const FileTime latest = last_sign_of_life(run);
    silence = latest == seen ? silence + tick : policy::Duration();
    seen = latest;
  }
}

void stop_stale_run(const RunDir& run) {
  end_controller(run, kStaleSignal, std::chrono::seconds(10));
  record_halt_of_crashed_run(run, {policy::HaltReason::heartbeat_stale, std::string(kStaleMessage)});
}

base::Child start_watchdog(const RunDir& run) {
  // Without this, the time that a resumed run spent halted would count as silence.
  last_write_time(run.journal(), std::filesystem::file_time_type::clock::now());
  return base::Child({.argv = {"/proc/self/exe", "watch", "--leave-crashed", run.id()},
                      .env = {{"BULKHEAD_STATE_DIR", state_dir()}}});
}

}  // namespace bulkhead::runner
