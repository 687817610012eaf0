#include "runner/session/session.h"

#include <sys/utsname.h>

#include "base/helper_program.h"
#include "base/interrupts.h"
#include "base/user.h"
#include "runner/agents/harness_choice.h"
#include "runner/agents/harness_table.h"
#include "runner/checks/holdout.h"
#include "runner/engine/secrecy.h"
#include "runner/engine/turn_folder.h"
#include "runner/host/admission.h"
#include "runner/host/policy_file.h"
#include "runner/host/sink.h"
#include "runner/host/state_folder.h"
#include "runner/oversight/overseer.h"
#include "runner/receipt/seal.h"
#include "runner/receipt/signing_key.h"
#include "runner/record/controller.h"
#include "runner/record/race.h"
#include "runner/record/status.h"
#include "runner/session/halting.h"
#include "runner/session/lending.h"
#include "runner/session/loop_kinds.h"
#include "runner/session/preflight.h"
#include "runner/session/recovery.h"
#include "runner/session/stage_runs.h"
#include "runner/session/steering.h"
#include "runner/session/trial.h"

namespace bulkhead::runner {

std::unique_ptr<zones::Runtime> prepare_host(const policy::RunSettings& settings, const RunDir& run,
                                             const base::Path& source) {
  check_gateway_options(gateway_options(settings, settings.model, run));
  check_oversight(settings);
  host::require_executable_state_folder();
  return host::admit(settings, runtime_options(settings, source));
}

namespace {

records::SessionStarted session_started(const EngineParts& parts) {
  utsname machine{};
  ::uname(&machine);
  records::SessionStarted session{.user = base::user_name(),
                                  .uid = ::getuid(),
                                  .host = machine.nodename,
                                  .kernel = machine.release,
                                  .bulkhead = std::string(base::version()),
                                  .host_policy = host::policy_identity(),
                                  .note = parts.note};
  for (const auto& layer : parts.runtime.layers())
    session.layers.push_back({layer.name, layer.enforced, layer.detail});
  if (const auto layer = separation_layer(parts.settings.loop))
    session.layers.push_back({layer->name, layer->enforced, layer->detail});
  if (parts.settings.loop.interactive)
    session.layers.push_back(
        {"private terminal", true, "a person's turns have a pty, and no --step-timeout"});
  return session;
}

void warn_of_missing_companions(const policy::RunSettings& settings, Journal& journal) {
  if (settings.zones.in_containers()) return;
  for (const auto& harness : harnesses_of(settings.loop)) {
    const std::string companion(find_harness(harness).companion);
    if (companion.empty() || base::find_program(companion)) continue;
    journal.log(records::Warning{"the searches and skills of " + harness + " fail without `" + companion +
                                 "`; install it, or add it to PATH"});
  }
}

// Every way for a loop to end becomes a conclusion, so that every one gets a receipt.
Conclusion conclude(const std::function<Conclusion()>& work) {
  try {
    try {
      return work();
    } catch (const std::runtime_error&) {
      // At a shutdown the helpers get their signal too, and may be the first to go.
      base::throw_if_interrupted();
      throw;
    }
  } catch (const policy::Halt& halt) {
    return Conclusion::of(halt);
  } catch (const base::Interrupted& signal) {
    if (signal.signal() == kStaleSignal)
      return {policy::HaltReason::heartbeat_stale, std::string(kStaleMessage)};
    return {policy::HaltReason::interrupted, signal.what(), signal.exit_status()};
  } catch (const policy::UsageError& error) {
    return {policy::HaltReason::workspace_invalid, error.what()};
  } catch (const std::exception& error) {
    return {policy::HaltReason::internal_error, error.what()};
  }
}

host::Slot wait_for_turn(Journal& journal) {
  bool waited = false;
  host::Slot slot = host::take_slot([&](const std::string& why) {
    journal.log(records::Queued{why});
    waited = true;
  });
  if (waited) journal.log(records::Dequeued());
  return slot;
}

bool starts_from_a_result(const RunState& state) {
  return state.follows || (state.is_stage() && status_of(run_dir_for(state.part->of)).follows);
}

void drive(EngineParts parts, Steerable& steered, const base::Path& source, const Driver& driver,
           const SessionHooks& hooks) {
  const RunDir& run = parts.journal.run();
  parts.journal.log(session_started(parts));
  warn_of_missing_companions(parts.settings, parts.journal);

  Uplink uplink(parts.settings, run, hooks.gateway, /*amendable=*/true);
  Steering steering(steered, parts.journal, uplink, source);
  parts.heed = [&steering] { steering.heed(); };
  parts.uplink = &uplink;
  parts.ask = hooks.ask;
  parts.attendant = hooks.attendant;
  parts.trial = [&settings = parts.settings](const clone::Source& source, const auto& work) {
    run_trial({.settings = settings, .source = source}, work);
  };
  parts.caches_setup = true;
  parts.shares_setup = !starts_from_a_result(parts.journal.state());
  // Runs that go at once load the host enough as it is.
  if (!parts.settings.zones.in_containers() && !parts.journal.state().part) {
    parts.another_runtime = [&settings = parts.settings, source = parts.journal.state().source] {
      zones::RuntimeOptions options = runtime_options(settings, source);
      options.one_step = true;
      return host::admit(settings, options);
    };
  }
  std::optional<host::SinkSession> on_record;
  host::Slot slot;
  parts.stages = [&](const std::vector<StageOrder>& orders, const StageAllowances& allowances) {
    // The stages may need this run's place in the queue, and have proxies of their own.
    slot.reset();
    uplink.close();
    return run_stages_of(parts, orders, allowances);
  };
  parts.after_stages = [&] { slot = wait_for_turn(parts.journal); };
  std::optional<Engine> engine;
  Conclusion end = conclude([&] {
    on_record.emplace(run);
    // Recorded after later work, those edits would take its place.
    if (has_open_turn(run))
      throw policy::Halt(policy::HaltReason::workspace_invalid, "the last turn's edits are not recorded yet");
    for (const auto& warning : price_warnings(parts.settings)) parts.journal.log(records::Warning{warning});
    for (const auto& notice : parts.repository.notices()) parts.journal.log(records::Warning{notice});
    slot = wait_for_turn(parts.journal);
    // After any wait, so that the copies are of the files that set-up's cache is about to be keyed by.
    lend_ignored_files(parts.settings, source, parts.repository, parts.journal);
    // Started now, so that a key which can't be minted is found before a long baseline.
    uplink.gateway();
    Conclusion reached = oversee(engine.emplace(parts), driver);
    const auto deliver = loop_kind(parts.settings.file.format).deliver;
    if (deliver != nullptr && reached.reason == policy::HaltReason::success_condition_met) deliver(*engine);
    return reached;
  });
  if (end.reason == policy::HaltReason::success_condition_met && !end.exit_status) {
    end.exit_status = parts.settings.success_exit_code;
  }

  const base::Strings too_late = steering.close();
  records::Halted halted = with_conclusion(uplink.close(), end);
  add_refusals_of_stages(parts.journal.state(), halted);
  halted.warnings.insert(halted.warnings.end(), too_late.begin(), too_late.end());
  halted.commit = parts.journal.state().commit;
  halted.result = parts.journal.state().result;
  if (engine) engine->conclude(halted);
  engine.reset();
  record_halt(parts.journal, halted);
}

records::RunStarted run_started(const NewRun& plan, const RunDir& run, const clone::Repository& repository) {
  records::RunStarted::Source source;
  if (plan.source) source = {plan.source->top.string(), plan.source->subdir, plan.source->commit};
  source.url = plan.origin;
  return {run.id(), source, plan.earlier ? plan.earlier->base_commit : repository.base_commit(),
          policy::public_settings(plan.settings), plan.part};
}

void refuse_existing(const RunDir& run) {
  if (!run.recorded() && !find_race(run.id())) return;
  throw policy::UsageError("there is already a run " + run.id() +
                           "; choose another --run-id, or `bulkhead resume " + run.id() + "`");
}

std::unique_ptr<clone::Repository> take_inputs(const NewRun& plan, const RunDir& run) {
  auto repository = plan.earlier ? take_over_commits(*plan.earlier, plan.settings, run)
                                 : clone::Repository::create(run.repository(), plan.source, cache_dir());
  if (plan.prepare) plan.prepare(*repository);
  freeze_holdout(plan.settings.check.holdout, run, *repository,
                 plan.source ? plan.source->top : base::Path());
  return repository;
}

std::unique_ptr<clone::Repository> copy_inputs(const RunDir& original, const RunDir& run) {
  for (const base::Path& input : {original.holdout(), original.setup_memory()}) {
    if (exists(input)) copy(input, run.path / input.filename(), std::filesystem::copy_options::recursive);
  }
  return clone::Repository::copy(original.repository(), run.repository());
}

// What a crash left before the run was recorded is worth nothing.
void clear_unrecorded(const RunDir& run) {
  for (const auto& entry : std::filesystem::directory_iterator(run.path)) {
    if (entry.path().filename() != "lock") base::remove_tree(entry.path());
  }
}

}  // namespace

zones::RuntimeOptions runtime_options(const policy::RunSettings& settings, const base::Path& source) {
  check_hooks(settings.loop);
  check_services(settings);
  zones::RuntimeOptions options{.policy = settings.zones, .hidden = {state_dir()}};
  options.policy.mounts_ro = divide_mounts(settings, source).shown;
  options.secret_variables = secret_variables(settings.egress, settings.model);
  for (auto& name : secret_variables({}, settings.oversight.judge.model))
    options.secret_variables.push_back(std::move(name));
  if (!source.empty()) options.hidden.push_back(source);
  if (!settings.check.holdout.empty()) options.hidden.emplace_back(settings.check.holdout);
  for (const auto& harness : harnesses_of(settings.loop)) {
    const std::string program = harness_program(harness);
    if (program.empty()) continue;
    if (!settings.zones.in_containers() && !base::find_program(program)) {
      throw policy::Halt(policy::HaltReason::workspace_invalid,
                         "the agent " + harness + " needs `" + program + "`; install it, or add it to PATH");
    }
    options.programs.push_back(program);
    if (const std::string_view companion = find_harness(harness).companion;
        !companion.empty() && base::find_program(companion)) {
      options.programs.emplace_back(companion);
    }
  }
  return options;
}

RunDir start_run(const NewRun& plan, const Driver& driver, const SessionHooks& hooks) {
  RunDir run = run_dir_for(plan.id);
  refuse_existing(run);
  const base::Path source = plan.source ? plan.source->top : base::Path();
  Steerable steered(plan.settings, prepare_host(plan.settings, run, source));

  base::make_private_dirs(run.path);
  const RunLock lock(run);
  refuse_existing(run);
  std::unique_ptr<clone::Repository> repository;
  std::optional<Journal> journal;
  try {
    clear_unrecorded(run);
    // A bad key file must be found now, not once there is a receipt to sign.
    SigningKey::load_or_create(state_dir());
    repository = plan.copy_of ? copy_inputs(*plan.copy_of, run) : take_inputs(plan, run);
    base::throw_if_interrupted();
    base::write_file(run.proxy_log(), "");
    store_json(run.settings(), policy::settings_to_json(plan.settings));
    mask_secrets(journal.emplace(run, hooks.event), plan.settings);
    journal->log(run_started(plan, run, *repository));
    if (plan.earlier) journal->log(plan.earlier->record);
    journal->sync();
    store_summary(run, journal->state());
  } catch (...) {
    base::remove_tree(run.path);
    throw;
  }
  if (!driver) return run;
  if (hooks.recorded) hooks.recorded(run);
  drive({.settings = steered.settings(),
         .repository = *repository,
         .journal = *journal,
         .runtime = steered,
         .subdir = plan.source ? plan.source->subdir : ""},
        steered, source, driver, hooks);
  return run;
}

RunDir record_run(const NewRun& plan) {
  return start_run(plan, {}, {});
}

void resume_run(const Resumption& plan, const Driver& driver, const SessionHooks& hooks) {
  const RunDir& run = plan.run;
  const RunLock lock(run);
  const RunStatus before_resuming = status_of(run);
  if (!before_resuming.can_resume()) return;
  require_sealed_history(run.path, state_dir());
  policy::RunSettings settings = stored_settings(run);
  const policy::RunSettings before = settings;
  if (plan.amend) plan.amend(settings);
  Steerable steered(settings, prepare_host(settings, run, before_resuming.source));
  const auto repository = clone::Repository::open(run.repository());

  if (!before_resuming.halt_reason) withdraw_lost_effects(run, hooks.event);
  Journal journal(run, hooks.event);
  mask_secrets(journal, settings);

  // From here the old receipt no longer matches the journal, so the run must stop counting as halted.
  RunState unhalted = journal.state();
  unhalted.halt_reason.reset();
  store_summary(run, unhalted);
  // A tree that stays halts this session, which then names the cause.
  rescue_turns(journal);
  if (const auto amended = amendment(before, settings, "resume"); !amended.patch.empty()) {
    journal.log(amended);
    journal.sync();
  }
  // Always, since a change to a variable's value or a password does not show in the public form.
  store_json(run.settings(), policy::settings_to_json(settings));
  if (hooks.recorded) hooks.recorded(run);
  drive({.settings = steered.settings(),
         .repository = *repository,
         .journal = journal,
         .runtime = steered,
         .subdir = before_resuming.subdir,
         .note = plan.note},
        steered, before_resuming.source, driver, hooks);
}

}  // namespace bulkhead::runner
