#include "runner/review/replay.h"

#include <algorithm>
#include <utility>

#include "base/held_folder.h"
#include "policy/pinned_variables.h"
#include "runner/checks/oracle.h"
#include "runner/engine/changes.h"
#include "runner/review/overview.h"
#include "runner/session/session.h"
#include "runner/session/trial.h"
#include "zones/container/engine.h"

namespace bulkhead::runner::review {
namespace {

using policy::Halt;
using policy::HaltReason;

bool is_own(const Record& record) {
  const auto key = SigningKey::load(state_dir());
  return !record.folder.run_id.empty() && key && key->public_key().id() == record.signer;
}

// The image that the last session's checks ran in. Its name may stand for another by now.
void pin_image(Field facts, policy::ZonePolicy& zones) {
  zones.agent_image.clear();
  for (const Field session : facts["sessions"].items()) {
    for (const Field layer : session["layers"].items()) {
      if (layer["name"].text() == "exec image") zones.exec_image = zones::image_id_in(layer["detail"].text());
    }
  }
}

policy::RunSettings signed_settings(const Record& record) {
  try {
    policy::RunSettings settings = policy::settings_from_json(record.facts()["policy"].json());
    pin_image(record.facts(), settings.zones);
    return settings;
  } catch (const std::exception&) {
    throw Halt(HaltReason::objective_unverified, "the receipt's policy can't be read; upgrade bulkhead");
  }
}

std::string variable_name(const std::string& setting) {
  return setting.substr(0, setting.find('='));
}

// A receipt has no variable's value and no URL's password.
void restore_private_values(const RunDir& run, policy::RunSettings& settings) {
  if (!exists(run.settings())) return;
  const policy::RunSettings stored = stored_settings(run);
  const base::Strings names = std::exchange(settings.zones.env, {});
  for (const auto& variable : stored.zones.env) {
    if (std::ranges::count(names, variable_name(variable)) > 0) settings.zones.env.push_back(variable);
  }
  if (!settings.egress.upstream_proxy.empty()) settings.egress.upstream_proxy = stored.egress.upstream_proxy;
}

// The halts that say a result is no good, as opposed to those that say it could not be tried.
bool condemns(std::optional<HaltReason> reason) {
  if (!reason) return false;
  const int status = policy::exit_status(*reason);
  return status == policy::exit_status(HaltReason::objective_unverified) ||
         status == policy::exit_status(HaltReason::check_flaky) ||
         status == policy::exit_status(HaltReason::check_inadequate);
}

std::vector<ReplayedCheck> recorded_checks(Field facts) {
  const bool condemned = condemns(policy::parse_halt_reason(facts["halt_reason"].text()));
  std::vector<ReplayedCheck> checks;
  for (const Field oracle : facts["oracles"].items()) {
    if (!oracle["replayable"].flag()) continue;
    checks.push_back({.command = oracle["oracle"].text(),
                      .recorded_pass = oracle["at_result"]["green"].flag() && !condemned});
  }
  if (checks.empty()) {
    throw Halt(
        HaltReason::objective_unverified,
        "the receipt has no check's verdict at its result commit, so there is nothing to replay; the run "
        "ended with " +
            facts["halt_reason"].text());
  }
  if (facts["omitted"]["oracles"].count() > 0)
    throw Halt(HaltReason::objective_unverified,
               "the run had more checks than its receipt lists, so it can't be replayed whole");
  return checks;
}

base::Path bundle_of(const Record& record, const base::Path& scratch) {
  if (record.has_patch) return record.folder.path / kBundleFile;
  const RunDir run{record.folder.path};
  if (record.folder.run_id.empty() || !exists(run.repository())) {
    throw Halt(
        HaltReason::workspace_invalid,
        "the result's commits are not here; name a run that `gc` has spared by its id, or a folder that "
        "`bulkhead export` wrote");
  }
  clone::Repository::open(run.repository())
      ->export_bundle(record.facts()["commit"].text(), scratch / kBundleFile);
  return scratch / kBundleFile;
}

std::optional<clone::Source> source_of(const Record& record, const clone::Bundle& bundle, base::Path start) {
  if (bundle.source_commit.empty()) return std::nullopt;
  const Field recorded = record.facts()["source"];
  if (start.empty())
    start = is_own(record) && exists(base::Path(recorded["path"].text())) ? recorded["path"].text() : ".";
  const std::string subdir = recorded["subdir"].text();
  if (subdir.starts_with('/') || std::ranges::count(base::split(subdir, '/'), "..") > 0)
    throw Halt(HaltReason::objective_unverified, "the receipt's starting folder is outside its repository");
  try {
    clone::Source source =
        clone::inspect_source({.start = absolute(start), .branch = bundle.source_commit, .dirty = "ignore"});
    source.subdir = subdir;
    return source;
  } catch (const Halt& halt) {
    throw Halt(halt.reason(), "the run started from commit " + bundle.source_commit +
                                  "; give --repo a clone that has it (" + halt.what() + ")");
  }
}

void confirm_again(Engine& engine, const std::string& commit, ReplayedCheck& check) {
  const policy::RunSettings& settings = engine.settings();
  // A task's check has none of the guards that go with the whole one.
  policy::CheckSettings guarded =
      check.command == settings.check.command ? settings.check : policy::CheckSettings{};
  guarded.command = check.command;
  try {
    if (const auto blocked = blocked_changes(commit, engine.repository(), settings.paths); !blocked.empty())
      throw Halt(HaltReason::blocked_path_modified,
                 "the result changes blocked paths: " + first_few(blocked));
    // The guards compare with a baseline, which is taken here too and not read from the receipt.
    const records::Examination findings = Oracle(engine, guarded, engine.work(), true).examine(commit);
    check.passes = findings.clean.green;
    check.why_not = ends_of(engine.outputs().load(findings.printed), 1200);
  } catch (const Halt& halt) {
    if (!condemns(halt.reason())) throw;
    check.why_not = halt.what();
  }
}

}  // namespace

policy::RunSettings replay_settings(const Record& record) {
  record.require_verified();
  const policy::RunSettings recorded = signed_settings(record);
  policy::RunSettings settings;
  settings.loop.setup = recorded.loop.setup;
  // A receipt is tested by doing again what it says.
  settings.loop.fresh_setup = true;
  settings.check = recorded.check;
  settings.check.expect_red = settings.check.probe.enabled = false;
  settings.paths = recorded.paths;
  settings.hermetic = recorded.hermetic;
  settings.hermetic.variables.clear();
  settings.zones.services = recorded.zones.services;
  settings.zones.env = policy::pinned_variables(recorded.hermetic);
  if (!is_own(record)) return settings;

  settings.zones = recorded.zones;
  settings.egress = recorded.egress;
  restore_private_values({record.folder.path}, settings);
  return settings;
}

base::Strings withheld_grants(const Record& record, const policy::RunSettings& settings) {
  const policy::RunSettings recorded = signed_settings(record);
  base::Strings flags;
  const auto compare = [&](const std::string& flag, const base::Strings& had, const base::Strings& has) {
    for (const auto& value : had) {
      if (!value.empty() && std::ranges::count(has, value) == 0)
        flags.push_back(flag + " " + base::shell_quote(value));
    }
  };
  base::Strings variables;
  for (const auto& variable : settings.zones.env) variables.push_back(variable_name(variable));
  compare("--mount-ro", recorded.zones.mounts_ro, settings.zones.mounts_ro);
  compare("--env", recorded.zones.env, variables);
  compare("--runtime", {recorded.zones.runtime}, {settings.zones.runtime});
  compare("--exec-image", {recorded.zones.exec_image}, {settings.zones.exec_image});
  if (recorded.loop.setup.empty()) return flags;
  compare("--setup-allow", recorded.egress.setup_allow, settings.egress.setup_allow);
  compare("--egress-resolve", recorded.egress.resolve, settings.egress.resolve);
  compare("--upstream-ca", recorded.egress.upstream_cas, settings.egress.upstream_cas);
  return flags;
}

std::vector<ReplayedCheck> replay(const Record& record, const policy::RunSettings& settings,
                                  const base::Path& repository, const EventVisitor& progress) {
  record.require_verified();
  const Field facts = record.facts();
  std::vector<ReplayedCheck> checks = recorded_checks(facts);
  const std::string commit = facts["commit"].text();
  base::make_private_dirs(state_dir());
  const base::HeldFolder scratch(state_dir());
  const base::Path bundle = bundle_of(record, scratch.path());

  const auto take_result = [&](clone::Repository& fresh) {
    const clone::Bundle imported = fresh.import_bundle(bundle);
    const Field baseline = facts["follows"].present() ? facts["follows"]["baseline"] : facts["base_commit"];
    if (imported.commit != commit || imported.base_commit != baseline.text())
      throw Halt(HaltReason::objective_unverified,
                 kBundleFile + " holds other commits than the receipt names");
  };

  run_trial({.settings = settings,
             .source = source_of(record, clone::read_bundle(bundle), repository),
             .prepare = take_result,
             .event = progress},
            [&](Engine& engine) {
              for (ReplayedCheck& check : checks) confirm_again(engine, commit, check);
            });
  return checks;
}

}  // namespace bulkhead::runner::review
