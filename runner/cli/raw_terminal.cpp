#include "runner/cli/raw_terminal.h"

#include <sys/signalfd.h>

#include <csignal>

namespace bulkhead::runner {
namespace {

sigset_t resize_signal() {
  sigset_t signals;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGWINCH);
  return signals;
}

}  // namespace

bool RawTerminal::in_foreground() {
  if (::isatty(STDIN_FILENO) == 0) return false;
  // Job control applies only to a process's controlling terminal; for any other, this call fails.
  const pid_t foreground = ::tcgetpgrp(STDIN_FILENO);
  return foreground == -1 || foreground == ::getpgrp();
}

void RawTerminal::catch_resizes() {
  const sigset_t signals = resize_signal();
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

RawTerminal::RawTerminal() {
  catch_resizes();
  const sigset_t signals = resize_signal();
  resized_.reset(
      base::checked("signalfd", [&] { return ::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK); }));

  base::checked("read the terminal's mode", [&] { return ::tcgetattr(STDIN_FILENO, &saved_); });
  termios raw = saved_;
  ::cfmakeraw(&raw);
  base::checked("set the terminal's mode", [&] { return ::tcsetattr(STDIN_FILENO, TCSADRAIN, &raw); });
}

// Unread input is dropped: a zone can make a terminal answer a query, and the operator's shell must not
// take that answer for typing.
RawTerminal::~RawTerminal() {
  ::tcsetattr(STDIN_FILENO, TCSAFLUSH, &saved_);
}

}  // namespace bulkhead::runner
