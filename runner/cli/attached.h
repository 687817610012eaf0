#pragma once

#include <functional>

#include "runner/cli/invocation.h"
#include "zones/runtime.h"

// One command in a zone, with the caller's own streams: what `exec` and `shell` share.
namespace bulkhead::runner {

struct Attachment {
  bool json = false;      // standard output then belongs to the result
  base::Strings env;      // the --env settings
  bool filtered = false;  // whether a terminal is shown only what a ScreenFilter passes
};

// Whether the command will get a pty.
bool attaches_terminal(bool json);
// Tells the step what kind of terminal the caller's is, unless `env` does.
void describe_terminal(const base::Strings& env, zones::Step& step);

zones::StepResult run_attached(zones::Runtime& runtime, zones::Step step, const Attachment& how);

// The command's exit status, 124 if it timed out, or 125 if `run` could not run it.
int exit_status_of_attached(Invocation& call, const std::function<zones::StepResult()>& run);

}  // namespace bulkhead::runner
