#include "runner/record/controller.h"

#include <sys/syscall.h>

#include "policy/halt.h"

namespace bulkhead::runner {

base::Fd open_controller(const RunDir& run) {
  const auto pid = RunLock::holder(run);
  base::Fd process(pid && *pid > 0 ? static_cast<int>(::syscall(SYS_pidfd_open, *pid, 0)) : -1);
  // The pid may have passed to another process in between.
  if (RunLock::holder(run) != pid) process.reset();
  return process;
}

void end_controller(const RunDir& run, int signal, policy::Duration patience) {
  const base::Fd controller = open_controller(run);
  for (const int number : {signal, SIGKILL}) {
    if (!controller) break;
    ::syscall(SYS_pidfd_send_signal, controller.get(), number, nullptr, 0);
    if (base::readable(controller.get(), static_cast<int>(patience.count()))) return;
  }
  if (!RunLock::holder(run)) return;
  throw policy::Halt(
      policy::HaltReason::internal_error,
      "run " + run.id() + " is driven by a process out of reach; stop it where it was started");
}

}  // namespace bulkhead::runner
