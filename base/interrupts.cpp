#include "base/interrupts.h"

#include <sys/signalfd.h>

#include <csignal>

#include "base/fd.h"

namespace bulkhead::base {
namespace {

int signal_queue = -1;

}  // namespace

void catch_interrupts() {
  sigset_t signals;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGINT);
  ::sigaddset(&signals, SIGTERM);
  ::sigaddset(&signals, SIGUSR1);
  // A blocked signal is queued even when it is ignored, which would defeat nohup.
  struct sigaction hangup{};
  if (::sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
    ::sigaddset(&signals, SIGHUP);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  signal_queue =
      checked("signalfd", [&] { return ::signalfd(signal_queue, &signals, SFD_CLOEXEC | SFD_NONBLOCK); });
}

int interrupt_fd() {
  return signal_queue;
}

void throw_if_interrupted() {
  signalfd_siginfo info{};
  if (signal_queue >= 0 && ::read(signal_queue, &info, sizeof info) > 0) {
    throw Interrupted(static_cast<int>(info.ssi_signo));
  }
}

}  // namespace bulkhead::base
