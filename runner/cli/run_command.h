#pragma once

#include "runner/cli/invocation.h"
#include "runner/record/store.h"
#include "runner/session/loop_file/consent.h"
#include "runner/session/racing.h"
#include "runner/session/session.h"

namespace bulkhead::runner {

inline constexpr const char* kDetachHelp = "Go on in the background, and print the run's id";

// What `run` or `isolate` was asked for.
struct RunRequest {
  NewRun plan;
  std::optional<NewRace> race;
  bool detach = false;
  std::optional<LoopFile> file;
  Requests requests;     // of the file; they are in the plan, which must not start without consent to them
  bool trusted = false;  // --trust
};

// Adds the flags that the two share to any already declared, and parses. Starts and writes nothing.
RunRequest parse_run_request(Invocation& call);
// Drives the run to its end, and returns the exit status.
int follow_new_run(Invocation& call, const RunRequest& request);

// Shows the progress of a session that starts or resumes a run, reports its halt, and tells whom the settings
// name. Returns the exit status.
using Session = std::function<RunDir(const SessionHooks&)>;
int follow_session(Invocation& call, const policy::RunSettings& settings, bool detach,
                   const Session& session);

// Pages and runs the hook, as the settings ask, with the summary that is in call.result().
void tell_of_halt(Invocation& call, const RunDir& run, const policy::RunSettings& settings);
// What the loop's format does then, such as notifying its channels.
void follow_up_halt(const RunDir& run, const policy::RunSettings& settings);

// Says how a run ended and what to type next, leaves its summary in call.result(), and returns its exit
// status.
int report_halt(Invocation& call, const RunDir& run);

}  // namespace bulkhead::runner
