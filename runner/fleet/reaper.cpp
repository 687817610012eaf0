#include "runner/fleet/reaper.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/fd.h"

namespace bulkhead::runner::fleet {
namespace {

[[noreturn]] void reap_until_end_of(pid_t child, const sigset_t& blocked) {
  for (;;) {
    const int signal = base::checked("wait for a signal", [&] { return ::sigwaitinfo(&blocked, nullptr); });
    if (signal != SIGCHLD) ::kill(child, signal);
    int status = 0;
    for (pid_t ended = 0; (ended = ::waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == child) ::_exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
    }
  }
}

}  // namespace

void continue_beneath_reaper() {
  if (::getpid() != 1) return;
  // The kernel drops a signal to a first process that neither blocks nor handles it.
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, &before);
  const pid_t child = base::checked("fork", [] { return ::fork(); });
  if (child != 0) reap_until_end_of(child, all);
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace bulkhead::runner::fleet
