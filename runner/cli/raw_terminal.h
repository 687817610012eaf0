#pragma once

#include <termios.h>

#include "base/fd.h"
#include "zones/runtime.h"

namespace bulkhead::runner {

// While it exists, the terminal on standard input passes every key through untouched, for a zone's own pty
// to interpret.
class RawTerminal {
 public:
  // Whether standard input is a terminal that this process may read without being stopped.
  static bool in_foreground();
  // A thread that was started before this call would swallow the news of a new size.
  static void catch_resizes();

  RawTerminal();
  RawTerminal(const RawTerminal&) = delete;
  RawTerminal& operator=(const RawTerminal&) = delete;
  ~RawTerminal();

  zones::Terminal for_step() const { return {STDIN_FILENO, resized_.get()}; }

 private:
  termios saved_{};
  base::Fd resized_;
};

}  // namespace bulkhead::runner
