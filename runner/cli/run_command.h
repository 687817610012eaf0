#pragma once

#include "runner/cli/invocation.h"
#include "runner/engine/session.h"
#include "runner/engine/store.h"
#include "runner/loop_file/consent.h"

namespace bulkhead::runner {

// What `run` or `isolate` was asked for.
struct RunRequest {
  NewRun plan;
  bool detach = false;
  std::optional<LoopFile> file;
  Requests requests;     // of the file; they are in the plan, which must not start without consent to them
  bool trusted = false;  // --trust
};

// Adds the flags that the two share to any already declared, and parses. Starts and writes nothing.
RunRequest parse_run_request(Invocation& call);
// Drives the run to its end, and returns the exit status.
int follow_new_run(Invocation& call, const RunRequest& request);

// Says how a run ended and what to type next, leaves its summary in call.result(), and returns its exit
// status.
int report_halt(Invocation& call, const RunDir& run);

}  // namespace bulkhead::runner
