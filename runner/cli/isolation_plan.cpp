#include "runner/cli/isolation_plan.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/json.h"
#include "clone/agent_git.h"
#include "credentials/credential.h"
#include "credentials/provider.h"
#include "policy/net/rule.h"
#include "runner/agents/harness.h"
#include "runner/egress/gateway.h"
#include "runner/host/admission.h"
#include "zones/container/command_line.h"
#include "zones/runtime_kinds.h"
#include "zones/view/view.h"

namespace bulkhead::runner {
namespace {

std::string rule_text(const policy::Rule& rule) {
  const std::string methods = rule.methods.empty() ? "" : base::join(rule.methods, ",") + " ";
  return methods + (rule.subdomains ? "*." : "") + rule.endpoint.text() + rule.path;
}

std::string clone_text(const NewRun& run) {
  if (run.earlier)
    return "the result of run " + run.earlier->record.run_id + ", " + run.earlier->record.commit;
  if (!run.source) return "an empty tree";
  const clone::Source& source = *run.source;
  return fmt::format("{} at {}{}{}; detached, with no remote, and the source is never mounted",
                     source.top.string(), source.commit.empty() ? "no commit" : source.commit,
                     source.branch.empty() ? "" : " (" + source.branch + ")",
                     source.include_uncommitted ? ", with its uncommitted changes" : "");
}

// The parts of a step that show in its zone's mounts.
zones::Step planned_step(const policy::RunSettings& settings, policy::Zone zone) {
  const policy::LoopSettings& loop = settings.loop;
  const bool agent = zone == policy::Zone::agent;
  // Other kinds of loop run commands of their own, each in a zone like this one.
  const std::string& command = agent ? loop.exec : settings.check.command;
  zones::Step step{.zone = zone,
                   .argv = {"sh", "-c", command.empty() ? "EACH_STEP" : command},
                   .work = "/CLONE",
                   .home = loop.setup.empty() ? "" : "/HOME",
                   .mounts = {{"/HISTORY", clone::borrowed_objects_dir()}}};
  if (!agent) return step;
  step.egress.emplace();
  step.mounts.push_back({"/TRUST", std::string(zones::kSupportDir) + "/trust"});
  if (loop.exec.empty() && !loop.agent.empty()) {
    const auto launch = plan_launch({loop.agent, loop.prompt, settings.model.model_id}, settings.model);
    step.argv = launch.argv;
    for (const auto& [host, inside] : launch.mounts) step.mounts.push_back({host, inside});
  }
  return step;
}

// The native runtime runs no other program, so its line is the one that gives such a zone by hand.
base::Strings native_command(const policy::RunSettings& settings, const zones::Step& step) {
  base::Strings words{"bulkhead", "exec",   "--zone", std::string(policy::name(step.zone)),
                      "--work",   step.work};
  const auto add_each = [&](const char* flag, const base::Strings& values) {
    for (const auto& value : values) words.insert(words.end(), {flag, value});
  };
  const policy::Limits& limits = settings.zones.limits;
  add_each("--mount-ro", settings.zones.mounts_ro);
  for (const auto& variable : settings.zones.env) add_each("--env", {variable.substr(0, variable.find('='))});
  add_each("--service", settings.zones.services);
  if (limits.memory_bytes) add_each("--memory", {policy::format_size(*limits.memory_bytes)});
  if (limits.cpus) add_each("--cpus", {fmt::format("{}", *limits.cpus)});
  if (limits.pids) add_each("--pids", {std::to_string(*limits.pids)});
  if (limits.disk_bytes) add_each("--disk", {policy::format_size(*limits.disk_bytes)});
  add_each("--step-timeout", {policy::format_duration(limits.step_timeout)});
  if (step.egress) {
    add_each("--egress-allow", settings.egress.allow);
    add_each("--egress-tunnel", settings.egress.tunnel);
    add_each("--egress-resolve", settings.egress.resolve);
    add_each("--secret", settings.egress.secrets);
    if (!settings.model.provider.empty()) add_each("--model-provider", {settings.model.provider});
  }
  words.emplace_back("--");
  words.insert(words.end(), step.argv.begin(), step.argv.end());
  return words;
}

ZonePlan plan_zone(const policy::RunSettings& settings, const zones::RuntimeOptions& options,
                   policy::Zone zone) {
  const zones::Step step = planned_step(settings, zone);
  const auto preview = zones::find_runtime(settings.zones.runtime).preview;
  return {base::shell_command(step.argv),
          base::shell_command(preview != nullptr ? preview(options, step) : native_command(settings, step))};
}

base::Strings planned_mounts(const zones::RuntimeOptions& options) {
  base::Strings mounts{"/work: the clone, writable",
                       "/tmp, /var/tmp, /run, /dev/shm and $HOME: writable, new in each step"};
  base::Strings read_only;
  if (options.policy.in_containers()) {
    zones::granted_variables(options);
    read_only = {"the image"};
    for (const auto& path : zones::granted_paths(options)) read_only.push_back(path.inside);
  } else {
    for (const auto& entry : zones::plan_view(options).entries) {
      if (entry.from_host()) read_only.push_back(entry.path);
    }
  }
  mounts.push_back("read-only: " + base::join(read_only, ", "));
  return mounts;
}

void plan_egress(const policy::RunSettings& settings, IsolationPlan& plan) {
  // The copy that others may read has no passwords in its URLs.
  const policy::RunSettings shown = policy::settings_from_json(policy::public_settings(settings));
  const policy::EgressSettings& egress = shown.egress;
  base::Strings& notes = plan.egress_notes;
  for (const auto& rule : egress.allow) plan.egress_allow.push_back(rule_text(policy::Rule::parse(rule)));
  for (const auto& rule : egress.tunnel)
    notes.push_back(rule_text(policy::Rule::parse_tunnel(rule)) + " is an opaque tunnel");
  if (!shown.model.provider.empty()) {
    const std::string host =
        rule_text(policy::Rule::parse(credentials::find_provider(shown.model.provider).host()));
    if (std::ranges::count(plan.egress_allow, host) == 0) plan.egress_allow.push_back(host);
    notes.push_back(fmt::format("{} takes model calls only{}", host,
                                shown.model.endpoint.empty() ? "" : ", which go to " + shown.model.endpoint));
  }
  for (const auto& pin : egress.resolve) notes.push_back("resolved: " + pin);
  for (const auto& secret : egress.secrets)
    notes.push_back("secret, of which zones get a stand-in: " + secret);
  if (!egress.setup_allow.empty())
    notes.push_back("set-up may reach " + base::join(egress.setup_allow, ", ") +
                    "; the agent only the presets among them");
  if (!egress.upstream_proxy.empty()) notes.push_back("all of it goes through " + egress.upstream_proxy);
}

std::string credential_text(const policy::RunSettings& settings) {
  const policy::ModelSettings& model = settings.model;
  if (model.provider.empty()) return "none: the run has no model provider";
  std::string origin = "the key in $" + credentials::key_variable(model);
  if (!model.mint_command.empty()) origin = "a key that --mint-cmd prints and --revoke-cmd revokes";
  if (!model.mint_service.empty()) origin = "a key that " + model.mint_service + " mints and revokes";
  if (!model.login.empty()) origin = "the " + model.login + " login";
  if (credentials::find_provider(model.provider).self_hosted) origin = "a key, if the server needs one,";
  return fmt::format("{} stays in the proxy; the agent gets a token for this run, capped at ${:.2f}", origin,
                     settings.budget.usd);
}

std::string plan_section(std::string_view heading, const base::Strings& lines) {
  return fmt::format("{}\n  {}\n", heading, fmt::join(lines, "\n  "));
}

}  // namespace

IsolationPlan plan_isolation(const NewRun& run) {
  const policy::RunSettings& settings = run.settings;
  run_dir_for(run.id);
  const zones::RuntimeOptions options =
      host::bounded(runtime_options(settings, run.source ? run.source->top : base::Path()));
  IsolationPlan plan{.runtime = settings.zones.runtime,
                     .clone = clone_text(run),
                     .agent = plan_zone(settings, options, policy::Zone::agent),
                     .exec = plan_zone(settings, options, policy::Zone::exec),
                     .mounts = planned_mounts(options),
                     .blocked = settings.paths.blocked,
                     .key_env = credentials::key_variable(settings.model),
                     .credential = credential_text(settings)};
  check_egress_grants({.egress = settings.egress, .model = settings.model});
  host::check_settings(settings);
  plan_egress(settings, plan);
  return plan;
}

base::Json to_json(const IsolationPlan& plan) {
  return {{"runtime", plan.runtime},
          {"clone", plan.clone},
          {"agent_zone_cmd", plan.agent.start},
          {"agent_command", plan.agent.command},
          {"exec_zone_cmd", plan.exec.start},
          {"check_command", plan.exec.command},
          {"mounts", plan.mounts},
          {"blocked_paths", plan.blocked},
          {"egress_allow", plan.egress_allow},
          {"egress_notes", plan.egress_notes},
          {"key_env", plan.key_env},
          {"credential", plan.credential},
          {"minted", false},
          {"revoked", false},
          {"executed", false}};
}

std::string describe(const IsolationPlan& plan) {
  base::Strings egress{plan.egress_allow.empty() ? "no host is allowed"
                                                 : "allowed: " + base::join(plan.egress_allow, ", ")};
  egress.insert(egress.end(), plan.egress_notes.begin(), plan.egress_notes.end());
  base::Strings mounts = plan.mounts;
  if (!plan.blocked.empty()) mounts.push_back("blocked for the agent: " + base::join(plan.blocked, " "));
  return base::printable(
      plan_section("Clone", {plan.clone}) +
      plan_section("Agent zone: no network but the proxy",
                   {"runs: " + plan.agent.command, plan.agent.start}) +
      plan_section("Exec zone: no network", {"runs: " + plan.exec.command, plan.exec.start}) +
      plan_section("Mounts", mounts) + plan_section("Egress", egress) +
      plan_section("Credential", {plan.credential}) +
      "\nWords in capitals stand for the run's own folders.\n");
}

}  // namespace bulkhead::runner
