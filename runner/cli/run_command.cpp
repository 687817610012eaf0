#include "runner/cli/run_command.h"

#include <cstdio>

#include "base/interrupts.h"
#include "base/subprocess.h"
#include "policy/formats/loopflow/reader.h"
#include "runner/checks/feasibility.h"
#include "runner/cli/agent_terminal.h"
#include "runner/cli/commands.h"
#include "runner/cli/detach.h"
#include "runner/cli/flag_values.h"
#include "runner/cli/follow_up_flags.h"
#include "runner/cli/live_page.h"
#include "runner/cli/loop_file_choice.h"
#include "runner/cli/output_queue.h"
#include "runner/cli/paging.h"
#include "runner/cli/progress_display.h"
#include "runner/cli/race_command.h"
#include "runner/cli/run_flags.h"
#include "runner/cli/run_text.h"
#include "runner/cli/usual_steps.h"
#include "runner/outlets/beacon.h"
#include "runner/record/status.h"
#include "runner/session/loop_file/implied.h"
#include "runner/session/loop_kinds.h"
#include "runner/session/preflight.h"
#include "runner/session/setting_layers.h"
#include "runner/session/watchdog.h"

namespace bulkhead::runner {
namespace {

void run_halt_hook(Invocation& call, const std::string& command) {
  if (command.empty()) return;
  const base::Json& summary = call.result();
  base::Environment env = base::own_environment();
  env["BULKHEAD_RUN_ID"] = summary["run_id"];
  env["BULKHEAD_HALT_REASON"] = summary["halt_reason"];
  const int status =
      run_then_show_output({.argv = {"sh", "-c", command}, .env = env},
                           {.input = base::to_text(summary) + "\n", .timeout = std::chrono::minutes(10)});
  if (status != 0) call.error("the --on-halt command exited " + std::to_string(status));
}

void add_needs_of_host(const NewRun& plan, Needs& needs) {
  const base::Path top = plan.source ? plan.source->top : base::Path();
  add_needs(plan.settings, top, needs);
  needs.attempt([&] { runtime_options(plan.settings, top); });
}

// For a run that can't start anyway. `needs` has what is known of that so far.
void refuse_with_all_needs(const RunRequest& request, Needs needs) {
  const NewRun& plan = request.plan;
  if (request.file && !request.trusted)
    needs.attempt([&] { require_consent(*request.file, request.requests, /*may_ask=*/false); });
  add_needs_of_host(plan, needs);
  // By itself this stops no run yet, since a green baseline would do.
  if (plan.source)
    needs.attempt([&] { require_known_commit(plan.settings, plan.source->top / plan.source->subdir); });
  needs.raise();
}

}  // namespace

int follow_session(Invocation& call, const policy::RunSettings& settings, bool detach,
                   const Session& session) {
  std::optional<Detachment> detachment;
  if (detach) detachment.emplace();
  const bool attended = settings.loop.interactive && !detach && has_terminal_for_agent();
  const Attendant attendant = attended ? lend_terminal_to_agent(settings) : nullptr;
  base::catch_interrupts();
  const RunDir run = [&] {
    const LossyOutput lossy;
    ProgressDisplay display(settings);
    SessionHooks hooks = display.hooks();
    hooks.attendant = attendant;
    const auto supervision = policy::loopflow::supervision_of(settings.file);
    if (supervision.orchestrated) hooks.ask = nullptr;
    Beacon beacon(settings.oversight.beacon);
    hooks.event = [&beacon, show = hooks.event](const Event& event) {
      beacon.take(event);
      show(event);
    };
    base::Child watchdog;
    hooks.recorded = [&](const RunDir& recorded) {
      display.follow(recorded);
      for (const auto& line : beacon.start(recorded)) tell(line);
      if (supervision.live) open_live_page(recorded);
      if (detachment) {
        call.result() = status_of(recorded).to_json();
        detachment->release(call, recorded.id(), "logs -f");
      }
      if (settings.oversight.stall_timeout) watchdog = start_watchdog(recorded);
    };
    return session(hooks);
  }();
  follow_up_halt(run, settings);
  const int status = report_halt(call, run);
  tell_of_halt(call, run, settings);
  flush_queued_output();
  return status;
}

void follow_up_halt(const RunDir& run, const policy::RunSettings& settings) {
  if (const auto follow_up = loop_kind(settings.file.format).follow_up) {
    for (const auto& warning : follow_up(run, settings)) tell("warning: " + warning);
  }
}

void tell_of_halt(Invocation& call, const RunDir& run, const policy::RunSettings& settings) {
  escalate_failure(call, run, settings.oversight.escalation);
  run_halt_hook(call, settings.loop.on_halt);
}

int report_halt(Invocation& call, const RunDir& run) {
  const RunStatus status = status_of(run);
  call.result() = status.to_json();
  // Whoever sent the signal wants the process to end.
  if (status.halt_reason == policy::HaltReason::interrupted ||
      status.halt_reason == policy::HaltReason::heartbeat_stale)
    stop_waiting_for_readers();
  std::fputs(("\n" + describe_run(status, Palette(STDERR_FILENO))).c_str(), stderr);
  if (!status.succeeded() && status.exit_status != 0) call.note_error(status.message);
  for (const auto& warning : status.warnings) call.note_error(warning);
  // Another process may have resumed the run already.
  return status.exit_status.value_or(policy::exit_status(policy::HaltReason::interrupted));
}

RunRequest parse_run_request(Invocation& call) {
  RunRequest request;
  NewRun& plan = request.plan;
  policy::RunSettings& settings = plan.settings;
  SourceFlags source;
  bool once = false;
  add_source_flags(call, source);
  std::string from;
  call.option("--from", "RUN", set_text(from), "Start from that run's result, with its settings");
  call.option("--run-id", "ID", set_text(plan.id), "Name the run");
  call.flag("--once", once, "One iteration only");
  call.flag("--detach", request.detach, kDetachHelp);
  call.flag("--trust", request.trusted, "Grant what the loop file requests, for this run");
  std::string named;
  call.option("FILE", "", set_text(named), "A loop file (loop.yml)");
  GivenSettings given;
  RaceFlags race(call);
  add_setting_flags(call, given, RaceFlags::leaves);
  call.usual_flags({"--agent", "--prompt", "--check", "--setup", "--setup-allow", "--egress-allow",
                    "--budget-usd", "--max-iterations", "--model-id", "--dirty", "--detach"});
  call.parse();
  race.give_first_agent(given);

  if (!from.empty()) {
    if (!named.empty()) throw policy::UsageError("--from keeps that run's loop; leave out " + named);
    plan_follow_up(call, from, given, plan);
    if (once) settings.loop.max_iterations = 1;
    race.plan(request, {}, given);
    return request;
  }
  request.file = choose_loop_file(call, named);
  const policy::RunSettings beneath = settings;
  SettingLayers layers(settings, request.file ? &*request.file : nullptr, given);
  if (source.dirty.empty() && !source.no_repo) source.dirty = layers.usual_dirty();
  if (once) settings.loop.max_iterations = 1;
  if (!request.file && !source.no_repo) offer_usual_steps(settings, source.repo.empty() ? "." : source.repo);
  if (request.file && !source.no_repo) imply_setup(*request.file, settings, source.repo);
  Needs needs;
  layers.complete(needs);
  needs.attempt(
      [&] { plan.source = find_source(source, request.file ? request.file->path : kDefaultLoopFile); });
  if (plan.source && request.file) {
    policy::BlockedPaths& paths = settings.paths;
    request.file->add_patterns(plan.source->top,
                               loop_kind(settings.file.format).reviews ? paths.loop_file : paths.blocked);
    settings.file.folder = request.file->folder_within(plan.source->top);
  }
  request.requests = layers.open_requests();
  if (!needs.messages().empty()) refuse_with_all_needs(request, needs);
  race.plan(request, beneath, given);
  return request;
}

int follow_new_run(Invocation& call, const RunRequest& request) {
  if (request.plan.settings.loop.interactive) require_terminal_for_agent(request.detach);
  Needs of_host;
  add_needs_of_host(request.plan, of_host);
  const bool ready = of_host.messages().empty();
  Needs needs;
  if (request.file && !request.trusted)
    needs.attempt([&] { require_consent(*request.file, request.requests, /*may_ask=*/ready); });
  if (!ready || !needs.messages().empty()) refuse_with_all_needs(request, needs);
  if (request.race) return follow_new_race(call, request);
  return follow_session(call, request.plan.settings, request.detach, [&](const SessionHooks& hooks) {
    return start_run(request.plan, loop_kind(request.plan.settings.file.format).drive, hooks);
  });
}

int run_command(Invocation& call) {
  call.examples(
      "  bulkhead run --agent claude-code --prompt \"Fix the failing test\" --check \"npm test\"\n"
      "  bulkhead run --exec ./agent.sh --check \"cargo test\" --setup \"cargo fetch\" --setup-allow "
      "crates\n");
  return follow_new_run(call, parse_run_request(call));
}

}  // namespace bulkhead::runner
