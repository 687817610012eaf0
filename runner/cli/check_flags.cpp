#include "runner/cli/check_flags.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/interrupts.h"
#include "runner/checks/adequacy.h"
#include "runner/checks/feasibility.h"
#include "runner/checks/perturbations.h"
#include "runner/checks/probe.h"
#include "runner/cli/flag_values.h"
#include "runner/cli/loop_file_choice.h"
#include "runner/host/admission.h"
#include "runner/session/loop_file/implied.h"
#include "runner/session/operator_defaults.h"

namespace bulkhead::runner {
namespace {

void choose_perturbation(policy::Perturbations& chosen, const std::string& name) {
  bool known = false;
  for (const Perturbation& perturbation : perturbations()) {
    if (name == perturbation.name || name == "all") known = chosen.*perturbation.chosen = true;
  }
  if (!known) throw policy::UsageError("say order, seed, load, parallelism, clock or all");
}

// The config holds flags of `run`. These are the ones that say how a check is run.
void lay_configured_defaults(policy::RunSettings& settings) {
  policy::RunSettings configured;
  apply_operator_defaults(configured, {});
  settings.check.command = configured.check.command;
  settings.loop.setup = configured.loop.setup;
  settings.context.max_tokens = configured.context.max_tokens;
  settings.zones = configured.zones;
  settings.egress = configured.egress;
}

std::string describe_probe(const ProbeReport& report) {
  const base::Json facts = members_of(report.record());
  std::string text = fmt::format(
      "The check was {} in all {} runs. With {:.4g}% confidence, it flakes in at most {:.3g}% of runs.\n",
      report.green ? "green" : "red", report.runs, 100 * report.confidence,
      100 * facts["flake_rate_bound"].get<double>());
  if (!report.withstood.empty())
    text += "It did not mind another " + base::join(report.withstood, ", ") + ".\n";
  return text;
}

}  // namespace

CheckFlags::CheckFlags(Invocation& call, LoopYml loop_yml) : call_(call) {
  add_source_flags(call, source_);
  call.group("Check");
  call.option("FILE", "", [this](const auto& text) { file_name_ = text_value(text); }, "A loop.yml");
  add_setting_flags(call, given_, under({"Check", "Zones", "Egress", "Routes"}));
  call.between_flags([this, loop_yml] {
    lay_configured_defaults(settings);
    host::lower_defaults(settings);
    if (!file_name_.empty() || (!call_.given("--check") && loop_yml == LoopYml::by_default))
      file_ = choose_loop_file(call_, file_name_);
    if (file_ && file_->reading.format != policy::kLoopYmlFormat)
      throw policy::UsageError(file_->shown + " is no loop.yml; name the check with --check");
    if (file_) file_->lower(settings);
    given_.apply(settings);
    if (file_ && !source_.no_repo) imply_setup(*file_, settings, source_.repo);
  });
}

Trial CheckFlags::trial() const {
  SourceFlags source = source_;
  if (source.dirty.empty() && !source.no_repo) source.dirty = source.branch.empty() ? "include" : "ignore";
  Trial trial{.settings = settings, .source = find_source(source, file_ ? file_->path : kDefaultLoopFile)};
  // The config's hosts for set-up are for the checks that have one.
  if (settings.loop.setup.empty() && !call_.given("--setup-allow")) trial.settings.egress.setup_allow.clear();
  if (!file_) return trial;
  // Only set-up has a network here, and nothing is spent.
  using enum policy::Request::Kind;
  Requests requests = requests_of(*file_, settings.model.provider);
  const std::set<std::string> allowed(settings.egress.setup_allow.begin(), settings.egress.setup_allow.end());
  const bool needed = std::ranges::any_of(untrusted(*file_, requests), [&](const auto& request) {
    return (request.joins_setup_allowlist() && !allowed.contains(request.value)) || request.kind == image;
  });
  if (needed) require_consent(*file_, requests);
  for (const policy::Request& request : requests) {
    if (request.joins_setup_allowlist()) trial.settings.egress.setup_allow.push_back(request.value);
  }
  return trial;
}

void CheckFlags::add_probe_flags() {
  policy::ProbeSettings& probe = settings.check.probe;
  add_setting_flags(call_, probe_given_, under({"Probe"}));
  call_.between_flags([this, &probe] {
    // A number of runs from the loop file would overrule the rate.
    if (probe_given_.has("--max-flake-rate")) probe.runs.reset();
    probe_given_.apply(settings);
  });
  call_.list(
      "--perturb", "PERTURBATION", [&probe](const auto& text) { choose_perturbation(probe.perturb, text); },
      "Also try another order, seed, load, parallelism or clock; or all");
  const auto compare = [&probe](const std::string& text) {
    if (text != "status" && text != "output") throw policy::UsageError("say status or output");
    probe.fingerprint = text == "output" ? policy::kFingerprintParts : policy::ProbeSettings().fingerprint;
  };
  call_.option("--compare", "status|output", compare, "What must be the same in every run (status)");
}

void examine_check(Invocation& call, const Trial& trial, const std::string& mutate_command) {
  const policy::CheckSettings& settings = trial.settings.check;
  if (settings.command.empty()) throw policy::UsageError("name the check, as in --check \"npm test\"");
  if (call.given("--runs") && call.given("--max-flake-rate")) {
    throw policy::UsageError("--max-flake-rate sets the number of runs, so leave out --runs");
  }
  base::catch_interrupts();
  run_trial(trial, [&](Engine& engine) {
    const Check check(engine, settings.command, settings.success_status);
    const std::string commit = engine.work().commit();
    const ProbeReport report = probe_check(check, commit, settings.probe);
    call.result()["probe"] = members_of(report.record());
    if (report.fault) throw policy::Halt(*report.fault);
    call.print(describe_probe(report));
    call.result()["probe"]["not_shown"] = report.warnings();
    for (const std::string& warning : report.warnings()) tell("warning: " + warning);
    if (report.green && trial.source && trial.source->commit == commit)
      remember_feasible(*trial.source, settings.command);

    if (mutate_command.empty()) return;
    if (!report.green) {
      throw policy::Halt(
          policy::HaltReason::workspace_invalid,
          "the check is red already, so --mutate-cmd can show nothing; choose a green commit with --branch");
    }
    call.result()["adequate"] = false;
    require_mutation_caught(check, commit, mutate_command);
    call.result()["adequate"] = true;
    call.print("It goes red with the bug that --mutate-cmd makes.\n");
  });
}

}  // namespace bulkhead::runner
