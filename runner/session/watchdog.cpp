#include "runner/session/watchdog.h"

#include <algorithm>

#include "runner/record/controller.h"
#include "runner/record/status.h"
#include "runner/session/halting.h"

namespace bulkhead::runner {
namespace {

policy::Duration silence(const RunDir& run) {
  auto latest = std::filesystem::file_time_type::min();
  for (const auto& file : {run.journal(), run.console(), run.proxy_log(), run.spend_ledger()}) {
    std::error_code missing;
    latest = std::max(latest, last_write_time(file, missing));
  }
  return std::chrono::floor<policy::Duration>(std::filesystem::file_time_type::clock::now() - latest);
}

}  // namespace

bool goes_stale(const RunDir& run, policy::Duration timeout, bool once) {
  const auto waits = [](const RunStatus& now) { return now.gate || now.phase == Phase::queued; };
  const base::Fd controller = open_controller(run);
  if (!controller) return false;
  for (;;) {
    policy::Duration left = timeout - silence(run);
    if (left.count() <= 0) {
      // A run that waits at its terminal for a person, or for its turn, is not wedged.
      if (!waits(status_of(run))) return true;
      left = timeout;
    }
    left = std::min<policy::Duration>(left, std::chrono::hours(1));
    if (once || base::readable(controller.get(), static_cast<int>(left.count()))) return false;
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
