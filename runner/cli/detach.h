#pragma once

#include "base/fd.h"
#include "runner/cli/invocation.h"

namespace bulkhead::runner {

// Moves the rest of a command into the background. Until the run is recorded, errors and Ctrl-C still pass
// through the terminal, so a run that could not start is never reported as started.
class Detachment {
 public:
  // Returns in the background process alone. The caller must be single-threaded.
  Detachment();
  // Reports call.result(), names the command that `follows` that id, and lets the foreground process exit.
  void release(Invocation& call, const std::string& id, std::string_view follows);

 private:
  base::Fd released_;
};

}  // namespace bulkhead::runner
