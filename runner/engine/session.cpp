#include "runner/engine/session.h"

#include <pwd.h>
#include <sys/utsname.h>

#include "base/helper_program.h"
#include "base/interrupts.h"
#include "runner/engine/summary.h"
#include "runner/receipt/predicate.h"
#include "runner/receipt/seal.h"
#include "runner/receipt/signing_key.h"

namespace bulkhead::runner {
namespace {

using base::Json;

GatewayOptions gateway_options(const policy::RunSettings& settings, const RunDir& run) {
  return {.egress = settings.egress, .model = settings.model, .budget = settings.budget, .run_dir = run.path};
}

// Finds all that would stop a session before anything is written or spent.
std::unique_ptr<zones::Runtime> prepare_host(const policy::RunSettings& settings, const RunDir& run,
                                             const base::Path& source) {
  check_gateway_options(gateway_options(settings, run));
  zones::RuntimeOptions options{.policy = settings.zones, .hidden = {state_dir()}};
  options.secret_variables = secret_variables(settings.egress, settings.model);
  if (!source.empty()) options.hidden.push_back(source);
  const std::string program =
      settings.loop.agent.empty() ? "" : credentials::harness_program(settings.loop.agent);
  if (!program.empty()) {
    if (!base::find_program(program)) {
      throw policy::Halt(
          policy::HaltReason::workspace_invalid,
          "--agent " + settings.loop.agent + " needs `" + program + "`; install it, or add it to PATH");
    }
    options.programs.push_back(program);
  }
  return zones::make_runtime(options);
}

Json who_and_where() {
  const passwd* user = ::getpwuid(::getuid());
  utsname host{};
  ::uname(&host);
  return {{"user", user == nullptr ? "" : user->pw_name},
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
    return {policy::HaltReason::interrupted, signal.what(), signal.exit_status()};
  } catch (const policy::UsageError& error) {
    return {policy::HaltReason::workspace_invalid, error.what()};
  } catch (const std::exception& error) {
    return {policy::HaltReason::internal_error, error.what()};
  }
}

// The members of the "halted" record that the proxy's side supplies.
Json close_gateway(Gateway& gateway) {
  Json members{{"proxy", gateway.close()}, {"refused", Json::array()}};
  const Traffic traffic = gateway.traffic();
  members["cost"] = cost_json(traffic.spend);
  for (const auto& [host, port, count, remedy] : traffic.refused) {
    members["refused"].push_back({{"host", host}, {"port", port}, {"count", count}, {"remedy", remedy}});
  }
  Json& warnings = members["warnings"] = Json::array();
  if (const Json& credential = members["proxy"]["credential"]; credential.contains("error")) {
    warnings.push_back("THE KEY MAY STILL BE LIVE: " + credential["error"].get<std::string>());
  }
  if (members["proxy"].contains("error")) warnings.push_back(members["proxy"]["error"]);
  return members;
}

void drive(EngineParts parts, const Driver& driver, const SessionHooks& hooks) {
  const RunDir& run = parts.run;
  Json session = who_and_where();
  session["layers"] = layers_json(parts.runtime);
  if (!parts.note.empty()) session["note"] = parts.note;
  parts.journal.record("session_started", session);

  std::optional<Gateway> gateway;
  std::optional<Engine> engine;
  const Conclusion end = conclude([&] {
    parts.gateway = &gateway.emplace(gateway_options(parts.settings, run));
    if (hooks.gateway) hooks.gateway(parts.gateway);
    return driver(engine.emplace(parts));
  });
  if (hooks.gateway) hooks.gateway(nullptr);

  const bool success = end.reason == policy::HaltReason::success_condition_met;
  Json halted{{"halt_reason", policy::name(end.reason)},
              {"exit_status", end.exit_status.value_or(success ? parts.settings.success_exit_code
                                                               : policy::exit_status(end.reason))},
              {"message", end.message},
              {"warnings", Json::array()},
              {"result", engine ? engine->extras() : Json::object()}};
  if (gateway) halted.update(close_gateway(*gateway));
  if (engine) {
    halted["commit"] = engine->work().commit();
    engine->sync();
  }
  // The trees go first: if the disk is full, that makes room for the receipt.
  engine.reset();
  base::remove_tree(run.scratch());
  parts.journal.record("halted", halted);
  parts.journal.sync();
  seal_run(run);
}

Json run_started(const NewRun& plan, const RunDir& run, const clone::Repository& repository) {
  Json source = Json::object();
  if (plan.source) {
    source = {{"path", plan.source->top.string()},
              {"subdir", plan.source->subdir},
              {"commit", plan.source->commit}};
  }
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
    base::throw_if_interrupted();
    base::write_file(run.proxy_log(), "");
    store_json(run.settings(), policy::settings_to_json(plan.settings));
    journal.emplace(run.journal(), hooks.event).record("run_started", run_started(plan, run, *repository));
    journal->sync();
    store_json(run.summary(), summarise(run));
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
  if (!can_resume(load_json(run.summary()))) return;
  require_sealed_history(run.path, state_dir());
  Json summary = summarise(run);
  policy::RunSettings settings = stored_settings(run);
  const Json before = policy::public_settings(settings);
  if (plan.amend) plan.amend(settings);
  const auto runtime = prepare_host(settings, run, summary["source"].get<std::string>());
  const auto repository = clone::Repository::open(run.repository());

  // From here the old receipt no longer matches the journal, so the run must stop counting as halted.
  summary["halt_reason"] = nullptr;
  store_json(run.summary(), summary);
  Journal journal(run.journal(), hooks.event);
  if (const Json after = policy::public_settings(settings); after != before) {
    journal.record("policy_amended", {{"patch", Json::diff(before, after)}});
    journal.sync();
    store_json(run.settings(), policy::settings_to_json(settings));
  }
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

void seal_run(const RunDir& run) {
  const Json summary = summarise(run);
  seal_receipt(run.path, state_dir(), summary["commit"], receipt_predicate(run, summary));
  store_json(run.summary(), summary);
}

}  // namespace bulkhead::runner
