#include "runner/engine/session.h"

#include <sys/utsname.h>

#include "base/helper_program.h"
#include "base/interrupts.h"
#include "base/user.h"
#include "runner/engine/controller.h"
#include "runner/engine/halting.h"
#include "runner/engine/recovery.h"
#include "runner/engine/summary.h"
#include "runner/host/admission.h"
#include "runner/host/policy_file.h"
#include "runner/host/sink.h"
#include "runner/oversight/overseer.h"
#include "runner/oversight/preflight.h"
#include "runner/receipt/seal.h"
#include "runner/receipt/signing_key.h"

namespace bulkhead::runner {

std::unique_ptr<zones::Runtime> prepare_host(const policy::RunSettings& settings, const RunDir& run,
                                             const base::Path& source) {
  check_gateway_options(gateway_options(settings, settings.model, run));
  check_oversight(settings);
  return host::admit(settings, runtime_options(settings, source));
}

namespace {

using base::Json;

Json who_and_where() {
  utsname host{};
  ::uname(&host);
  return {{"user", base::user_name()},
          {"uid", ::getuid()},
          {"host", host.nodename},
          {"kernel", host.release},
          {"bulkhead", base::version()}};
}

Json layers_json(const zones::Runtime& runtime) {
  Json layers = Json::array();
  for (const auto& layer : runtime.layers()) {
    layers.push_back({{"name", layer.name}, {"enforced", layer.enforced}, {"detail", layer.detail}});
  }
  return layers;
}

// Every way for a loop to end becomes a conclusion, so that every one gets a receipt.
Conclusion conclude(const std::function<Conclusion()>& work) {
  try {
    return work();
  } catch (const policy::Halt& halt) {
    return {halt.reason(), halt.what()};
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
    journal.record("queued", {{"why", why}});
    waited = true;
  });
  if (waited) journal.record("dequeued", Json::object());
  return slot;
}

void drive(EngineParts parts, const Driver& driver, const SessionHooks& hooks) {
  const RunDir& run = parts.run;
  Json session = who_and_where();
  session["layers"] = layers_json(parts.runtime);
  if (Json terms = host::policy_identity(); !terms.is_null()) session["host_policy"] = std::move(terms);
  if (!parts.note.empty()) session["note"] = parts.note;
  parts.journal.record("session_started", session);

  Uplink uplink(parts.settings, run, hooks.gateway);
  parts.uplink = &uplink;
  parts.ask = hooks.ask;
  std::optional<host::SinkSession> on_record;
  host::Slot slot;
  std::optional<Engine> engine;
  Conclusion end = conclude([&] {
    on_record.emplace(run);
    slot = wait_for_turn(parts.journal);
    // Started now, so that a key which can't be minted is found before a long baseline.
    uplink.gateway();
    return oversee(engine.emplace(parts), driver);
  });
  if (end.reason == policy::HaltReason::success_condition_met && !end.exit_status) {
    end.exit_status = parts.settings.success_exit_code;
  }

  Json members = uplink.close();
  if (engine) {
    members["commit"] = engine->work().commit();
    members["result"] = engine->extras();
    engine->sync();
  }
  engine.reset();
  record_halt(run, parts.journal, end, members);
}

Json run_started(const NewRun& plan, const RunDir& run, const clone::Repository& repository) {
  Json source = Json::object();
  if (plan.source) {
    source = {{"path", plan.source->top.string()},
              {"subdir", plan.source->subdir},
              {"commit", plan.source->commit}};
  }
  if (!plan.origin.empty()) source["url"] = plan.origin;
  return {{"run_id", run.id()},
          {"source", source},
          {"base_commit", repository.base_commit()},
          {"policy", policy::public_settings(plan.settings)}};
}

void refuse_existing(const RunDir& run) {
  if (!run.recorded()) return;
  throw policy::UsageError("there is already a run " + run.id() +
                           "; choose another --run-id, or `bulkhead resume " + run.id() + "`");
}

// What a crash left before the run was recorded is worth nothing.
void clear_unrecorded(const RunDir& run) {
  for (const auto& entry : std::filesystem::directory_iterator(run.path)) {
    if (entry.path().filename() != "lock") base::remove_tree(entry.path());
  }
}

}  // namespace

zones::RuntimeOptions runtime_options(const policy::RunSettings& settings, const base::Path& source) {
  zones::RuntimeOptions options{.policy = settings.zones, .hidden = {state_dir()}};
  options.secret_variables = secret_variables(settings.egress, settings.model);
  for (auto& name : secret_variables({}, settings.oversight.judge.model))
    options.secret_variables.push_back(std::move(name));
  if (!source.empty()) options.hidden.push_back(source);
  base::Strings harnesses = settings.loop.harnesses;
  if (!settings.loop.agent.empty()) harnesses.push_back(settings.loop.agent);
  for (const auto& harness : harnesses) {
    const std::string program = credentials::harness_program(harness);
    if (program.empty()) continue;
    if (!settings.zones.in_containers() && !base::find_program(program)) {
      throw policy::Halt(policy::HaltReason::workspace_invalid,
                         "the agent " + harness + " needs `" + program + "`; install it, or add it to PATH");
    }
    options.programs.push_back(program);
  }
  return options;
}

RunDir start_run(const NewRun& plan, const Driver& driver, const SessionHooks& hooks) {
  RunDir run = run_dir_for(plan.id);
  refuse_existing(run);
  const auto runtime = prepare_host(plan.settings, run, plan.source ? plan.source->top : base::Path());

  base::make_private_dirs(run.path);
  const RunLock lock(run);
  refuse_existing(run);
  std::unique_ptr<clone::Repository> repository;
  std::optional<Journal> journal;
  try {
    clear_unrecorded(run);
    // A bad key file must be found now, not once there is a receipt to sign.
    SigningKey::load_or_create(state_dir());
    repository = clone::Repository::create(run.repository(), plan.source, cache_dir());
    if (plan.prepare) plan.prepare(*repository);
    base::throw_if_interrupted();
    base::write_file(run.proxy_log(), "");
    store_json(run.settings(), policy::settings_to_json(plan.settings));
    journal.emplace(run, hooks.event).record("run_started", run_started(plan, run, *repository));
    journal->sync();
    store_json(run.summary(), journal->summary());
  } catch (...) {
    base::remove_tree(run.path);
    throw;
  }
  if (hooks.recorded) hooks.recorded(run);
  drive({.run = run,
         .settings = plan.settings,
         .repository = *repository,
         .journal = *journal,
         .runtime = *runtime,
         .subdir = plan.source ? plan.source->subdir : ""},
        driver, hooks);
  return run;
}

void resume_run(const Resumption& plan, const Driver& driver, const SessionHooks& hooks) {
  const RunDir& run = plan.run;
  const RunLock lock(run);
  Json summary = load_json(run.summary());
  if (!can_resume(summary)) return;
  require_sealed_history(run.path, state_dir());
  policy::RunSettings settings = stored_settings(run);
  const Json before = policy::public_settings(settings);
  if (plan.amend) plan.amend(settings);
  const auto runtime = prepare_host(settings, run, summary["source"].get<std::string>());
  const auto repository = clone::Repository::open(run.repository());

  if (!halt_reason(summary)) withdraw_lost_effects(run, hooks.event);
  Journal journal(run, hooks.event);

  // From here the old receipt no longer matches the journal, so the run must stop counting as halted.
  summary = journal.summary();
  summary["halt_reason"] = nullptr;
  store_json(run.summary(), summary);
  if (const Json after = policy::public_settings(settings); after != before) {
    journal.record("policy_amended", {{"patch", Json::diff(before, after)}});
    journal.sync();
  }
  // Always, since a change to a variable's value or a password does not show in the public form.
  store_json(run.settings(), policy::settings_to_json(settings));
  if (hooks.recorded) hooks.recorded(run);
  drive({.run = run,
         .settings = settings,
         .repository = *repository,
         .journal = journal,
         .runtime = *runtime,
         .subdir = summary["subdir"],
         .note = plan.note,
         .time_used = policy::Duration(summary["duration_ms"].get<policy::Duration::rep>())},
        driver, hooks);
}

policy::RunSettings stored_settings(const RunDir& run) {
  return policy::settings_from_json(load_json(run.settings()));
}

}  // namespace bulkhead::runner
