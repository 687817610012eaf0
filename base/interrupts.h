#pragma once

#include <stdexcept>

namespace bulkhead::base {

class Interrupted : public std::runtime_error {
 public:
  explicit Interrupted(int signal) : std::runtime_error("interrupted by a signal"), signal_(signal) {}
  int signal() const { return signal_; }
  int exit_status() const { return 128 + signal_; }

 private:
  int signal_;
};

// From here on SIGINT, SIGTERM, SIGHUP and SIGUSR1 wait to be taken instead of ending the process. Call it
// before starting any thread.
void catch_interrupts();
// Readable while a signal waits; -1 until they are caught.
int interrupt_fd();
// Takes a waiting signal and throws it, once, so that the clean-up which follows can still do its work.
void throw_if_interrupted();

}  // namespace bulkhead::base
