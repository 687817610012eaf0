#include "runner/session/setting_layers.h"

#include <algorithm>

#include "credentials/provider.h"
#include "policy/formats/loop_yml/reader.h"
#include "runner/agents/harness.h"
#include "runner/agents/harness_choice.h"
#include "runner/agents/harness_table.h"
#include "runner/agents/instructions/source.h"
#include "runner/engine/hermetic.h"
#include "runner/host/admission.h"
#include "runner/session/gate_remote.h"
#include "runner/session/interactive.h"
#include "runner/session/loop_file/implied.h"
#include "runner/session/loop_kinds.h"
#include "runner/session/operator_defaults.h"
#include "zones/container/names.h"

namespace bulkhead::runner {
namespace {

using policy::Halt;
using policy::HaltReason;
using policy::Request;

bool self_hosted(const std::string& provider) {
  return !provider.empty() && credentials::find_provider(provider).self_hosted;
}

// No consent covers these caps, so a file may lower the operator's and never raise them.
void keep_within(policy::BudgetPolicy& budget, const policy::BudgetPolicy& configured) {
  const auto lower = [](auto& cap, const auto& most) {
    if (most) cap = std::min(cap.value_or(*most), *most);
  };
  lower(budget.tokens, configured.tokens);
  lower(budget.turn_usd, configured.turn_usd);
  lower(budget.turn_tokens, configured.turn_tokens);
}

void require_setup_for_its_hosts(const policy::RunSettings& settings) {
  if (settings.loop.setup.empty() && !settings.egress.setup_allow.empty()) {
    throw policy::UsageError(
        "--setup-allow is for the --setup command; give one, or use --egress-allow for the agent");
  }
}

// The config's folder is for the runs whose agent can be given it.
void settle_agent_config(policy::LoopSettings& loop, bool by_flag) {
  if (loop.agent_config.empty()) return;
  if (std::ranges::any_of(harnesses_of(loop), takes_instructions)) {
    instructions::operators_source(loop.agent_config);
  } else if (by_flag) {
    throw policy::UsageError(
        "--agent-config can't be given to this run's agent; leave it out, or use one of " +
        base::join(harness_names([](const Harness& harness) { return harness.layout != nullptr; }), ", "));
  } else {
    loop.agent_config.clear();
  }
}

}  // namespace

void refuse_unhonoured_flags(const GivenSettings& flags, const std::string& format) {
  for (const policy::Setting& setting : policy::all_settings()) {
    if (!setting.among(loop_kind(format).refused_flags) || !flags.has(setting.flag.name)) continue;
    throw policy::UsageError(setting.spelling() + " means nothing to " +
                             (format.empty() ? "a loop made of flags" : "a " + format + " file") +
                             "; leave it out");
  }
}

SettingLayers::SettingLayers(policy::RunSettings& settings, const LoopFile* file, GivenSettings flags)
    : settings_(settings), file_(file), flags_(std::move(flags)) {
  const std::string format = file == nullptr ? "" : file->reading.format;
  refuse_unhonoured_flags(flags_, format);

  usual_dirty_ = apply_operator_defaults(settings_, loop_kind(format).refused_flags);
  configured_ = settings_;
  host::lower_defaults(settings_);
  if (file != nullptr) file->lower(settings_);
  if (file != nullptr && file->reading.default_budget) host::lower_caps(settings_);
  keep_within(settings_.budget, configured_.budget);
  lay_flags();
  settle_guards(file != nullptr && file->reading.normalized.contains("acceptance"));
}

SettingLayers::SettingLayers(policy::RunSettings& settings, GivenSettings flags)
    : settings_(settings), file_(nullptr), flags_(std::move(flags)), configured_(settings) {
  refuse_unhonoured_flags(flags_, settings_.file.format);
  configured_.paths.blocked = settings_.paths.operators;
  // A provider that came with the earlier agent goes with it.
  const std::string agent = settings_.loop.agent;
  if (flags_.has("--agent") && !agent.empty() && settings_.model.provider == default_provider(agent))
    settings_.model.provider.clear();
  host::lower_caps(settings_);
  flags_.withdraw_repeats(settings_);
  lay_flags();
  settle_guards(!flags_.has("--failures-cmd"));
}

void SettingLayers::lay_flags() {
  // Either flag replaces the agent, however the lower layers named it.
  if (flags_.has("--exec")) settings_.loop.agent.clear();
  if (flags_.has("--agent")) settings_.loop.exec.clear();
  if (flags_.has("--check")) settings_.check.targeted_command.clear();
  flags_.apply(settings_);
}

void SettingLayers::settle_guards(bool acceptance_is_settled) {
  policy::BlockedPaths& paths = settings_.paths;
  policy::RunSettings operators = configured_;
  flags_.apply(operators);
  if (paths.block_tests) {
    settings_.check.integrity.tests_from_baseline = true;
    for (const auto& pattern : policy::BlockedPaths::guarded_by_request()) {
      for (base::Strings* list : {&paths.blocked, &operators.paths.blocked}) {
        // A follow-up has them already.
        std::erase(*list, pattern);
        list->push_back(pattern);
      }
    }
  }
  if (!paths.file_unblocked.empty() || !paths.file_allow_new.empty())
    paths.operators = operators.paths.blocked;
  if (!settings_.check.failures_command.empty() && !acceptance_is_settled)
    settings_.acceptance.superset = true;
}

void SettingLayers::complete() {
  Needs needs;
  complete(needs);
  needs.raise();
}

void SettingLayers::complete(Needs& needs) {
  needs.attempt([&] { settle_model(); });
  needs.attempt([&] { check_expected_variables(settings_); });
  if (file_ != nullptr && file_->reading.format == policy::kLoopYmlFormat) imply_judge(settings_);
  // The config's hosts for set-up are for the runs that have one.
  if (settings_.loop.setup.empty() && !flags_.has("--setup-allow")) settings_.egress.setup_allow.clear();
  operators_hosts_ = settings_.egress;
  // Sorted, since each of the file's hosts is looked up in them.
  std::ranges::sort(operators_hosts_.allow);
  std::ranges::sort(operators_hosts_.setup_allow);
  for (const Request& request : open_requests()) {
    if (request.joins_allowlist()) settings_.egress.allow.push_back(request.value);
    if (request.joins_setup_allowlist()) settings_.egress.setup_allow.push_back(request.value);
  }
  needs.attempt([&] { settle_interactive(settings_, flags_); });
  if (needs.attempt([&] { loop_kind(settings_.file.format).complete(settings_); }))
    needs.attempt([&] { settle_agent_config(settings_.loop, flags_.has("--agent-config")); });
  needs.attempt([&] { require_operators_provider(); });
  if (file_ != nullptr) needs.attempt([&] { require_push_grant(*file_, settings_); });
}

void SettingLayers::require_operators_provider() const {
  // A key that the operator names is for a provider that the operator has in mind.
  const bool named_key = flags_.has("--key-env") || flags_.has("--mint-cmd");
  if (named_key && settings_.model.endpoint.empty() && file_chose_provider()) {
    throw Halt(HaltReason::credential_scope_invalid,
               "the loop file chose " + settings_.model.provider +
                   " to receive the key that you named; if that is right, pass --model-provider " +
                   settings_.model.provider);
  }
}

bool SettingLayers::file_chose_provider() const {
  const std::string& provider = settings_.model.provider;
  if (file_ == nullptr || flags_.has("--model-provider") || provider == configured_.model.provider)
    return false;
  return !flags_.has("--agent") || provider != default_provider(settings_.loop.agent);
}

void SettingLayers::settle_model() {
  policy::ModelSettings& model = settings_.model;
  if (model.provider.empty() && !settings_.loop.agent.empty())
    model.provider = default_provider(settings_.loop.agent);
  if (model.provider == configured_.model.provider) return;
  if (self_hosted(model.provider) && file_ != nullptr && !flags_.has("--model-provider")) {
    throw Halt(HaltReason::workspace_invalid,
               "the provider " + model.provider +
                   " is a server on this host, which a loop file can't choose; " + "pass --model-provider " +
                   model.provider);
  }
  // The config's key and endpoint are for the config's provider, and must reach no other.
  for (const policy::Setting& setting : policy::all_settings()) {
    if (setting.scope == policy::Scope::provider && !flags_.has(setting.flag.name))
      setting.set(settings_, setting.get({}));
  }
  if (!configured_.model.provider.empty() && model.model_id == configured_.model.model_id &&
      !flags_.has("--model-id"))
    model.model_id.clear();
}

Requests SettingLayers::open_requests() const {
  if (file_ == nullptr) return {};
  Requests requests = requests_of(*file_, settings_.model.provider);
  std::erase_if(requests, [this](const Request& request) { return settled(request); });
  return requests;
}

bool SettingLayers::settled(const Request& request) const {
  const std::string& value = request.value;
  const auto still_the_files = [&](const std::string& now, const std::string& configured, const char* flag) {
    return now == value && configured != value && !flags_.has(flag);
  };
  switch (request.kind) {
    case Request::Kind::host:
    case Request::Kind::preset:
      return std::ranges::binary_search(operators_hosts_.allow, value);
    case Request::Kind::setup_host:
    case Request::Kind::setup_preset:
      return std::ranges::binary_search(operators_hosts_.setup_allow, value);
    case Request::Kind::image:
      return !still_the_files(settings_.zones.agent_image, configured_.zones.agent_image, "--agent-image") &&
             !still_the_files(settings_.zones.exec_image, configured_.zones.exec_image, "--exec-image");
    case Request::Kind::judge_provider: {
      const std::string& configured = configured_.oversight.judge.model.provider;
      if (!settings_.oversight.judge.enabled) return true;
      if (value == policy::kAnyJudgeProvider) return !configured.empty() || flags_.has("--judge-provider");
      return !still_the_files(settings_.oversight.judge.model.provider, configured, "--judge-provider");
    }
    case Request::Kind::channel:
      return !still_the_files(settings_.oversight.escalation.channel,
                              configured_.oversight.escalation.channel, "--escalate");
    case Request::Kind::budget_usd:
      return flags_.has("--budget-usd") || settings_.budget.usd <= configured_.budget.usd;
    case Request::Kind::host_file:
      // Within the run's repository only the clone is read.
      return settings_.file.folder.has_value();
    case Request::Kind::loop_preset:
      return false;
  }
  return false;
}

void complete_settings(policy::RunSettings& settings) {
  const policy::LoopSettings& loop = settings.loop;
  if (settings.check.command.empty() && loop.plan.empty() && !loop.interactive) {
    throw policy::UsageError(
        "a loop needs a check to tell it when to stop: add --check, as in --check \"npm test\", or "
        "`check.command` in a loop.yml, which `bulkhead init` writes");
  }
  if (loop.exec.empty() == loop.agent.empty()) {
    throw policy::UsageError(
        "name one agent: either --agent NAME with --prompt TEXT, or --exec CMD (in a loop.yml, `agent.name` "
        "or `agent.command`)");
  }
  require_setup_for_its_hosts(settings);
  zones::check_runtime_choice(settings.zones);
  if (settings.zones.in_containers()) {
    for (const auto zone : {policy::Zone::agent, policy::Zone::exec})
      zones::required_image(settings.zones, zone);
  }
  if (loop.agent.empty()) return;
  if (settings.model.provider.empty()) settings.model.provider = default_provider(loop.agent);
  // Finds what the harness can't do while nothing has been spent.
  plan_launch({.harness = loop.agent, .model_id = settings.model.model_id}, settings.model);
}

void amend_settings(policy::RunSettings& settings, const GivenSettings& flags) {
  // The host's policy may have tightened since. What was stored comes down to it; what is asked now does not.
  host::lower_caps(settings);
  flags.withdraw_repeats(settings);
  flags.apply(settings);
  if (flags.has("--setup-allow")) require_setup_for_its_hosts(settings);
}

}  // namespace bulkhead::runner
