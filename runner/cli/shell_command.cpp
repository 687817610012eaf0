// `shell`: a look inside a run's work.

#include <algorithm>
#include <cstdio>

#include "base/json.h"
#include "clone/live_tree.h"
#include "runner/cli/attached.h"
#include "runner/cli/commands.h"
#include "runner/cli/raw_terminal.h"
#include "runner/cli/run_choice.h"
#include "runner/cli/run_text.h"
#include "runner/engine/turn_folder.h"
#include "runner/host/admission.h"
#include "runner/session/visit.h"

namespace bulkhead::runner {
namespace {

void tell_of_preparation(const Event& event) {
  const auto* started = event.as<records::StepStarted>();
  if (started != nullptr && started->role == "setup") tell("Running set-up, since no earlier product fits.");
  if (const auto* warning = event.as<records::Warning>()) tell("warning: " + warning->message);
}

zones::StepResult open_shell(Invocation& call, const std::string& id, const base::Strings& argv) {
  const RunStatus status = status_of(choose_run(id));
  const auto stored = open_repository(status.run);
  // The turn that a crash left open is looked at too: recording it would change the run.
  const auto live = look_at_open_turn(status.run);
  if (live) tell_of_open_turn(*live);
  const std::string commit = live ? live->commit() : status.commit;
  call.result() = {{"run_id", status.run_id}, {"commit", status.commit}, {"live", live != nullptr}};

  StepRequest request = shell_step("shell", "command -v bash >/dev/null && exec bash; exec sh");
  if (!argv.empty()) request.argv = argv;
  if (attaches_terminal(call.json())) {
    RawTerminal::catch_resizes();
    request.timeout = host::longest_step();
    if (argv.empty())
      tell("This is a copy of the work of run " + status.run_id + "; it is gone when you exit.");
  }
  const Attachment how{.json = call.json(), .env = stored_settings(status.run).zones.env, .filtered = true};
  request.attendant = [&](zones::Runtime& runtime, zones::Step step) {
    return run_attached(runtime, std::move(step), how);
  };
  return visit_run({status, live ? live->repository() : *stored, commit, request, tell_of_preparation});
}

}  // namespace

int shell_command(Invocation& call) {
  std::string id;
  base::Strings argv;
  add_run_argument(call, id);
  call.positionals("CMD", argv, "A command and its arguments, after --; without one, a shell");
  call.examples("  bulkhead shell\n  bulkhead shell -- npm test\n");
  call.parse();
  if (!argv.empty() && std::ranges::count(call.arguments(), "--") == 0)
    throw policy::UsageError("put -- before the command: bulkhead shell [RUN] -- CMD...");
  return exit_status_of_attached(call, [&] { return open_shell(call, id, argv); });
}

}  // namespace bulkhead::runner
