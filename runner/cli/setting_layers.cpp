#include "runner/cli/setting_layers.h"

#include <algorithm>

#include "credentials/provider.h"
#include "runner/agents/harness.h"
#include "runner/cli/loop_kinds.h"
#include "runner/cli/operator_defaults.h"
#include "runner/cli/run_flags.h"
#include "runner/engine/hermetic.h"
#include "runner/host/admission.h"

namespace bulkhead::runner {
namespace {

using policy::Halt;
using policy::HaltReason;
using policy::Request;

void refuse_unhonoured_flags(const Invocation& call, const LoopKind& kind, const LoopFile* file) {
  for (const auto& flag : call.flags()) {
    if (flag.given.empty() || !flag.among(kind.refused_flags)) continue;
    throw policy::UsageError(
        flag.name + " means nothing to " +
        (file == nullptr ? "a loop made of flags" : "a " + file->reading.format + " file") +
        "; leave it out");
  }
}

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

}  // namespace

SettingLayers::SettingLayers(Invocation& call, policy::RunSettings& settings)
    : call_(call), settings_(settings) {
  add_settings_flags(call, settings);
}

void SettingLayers::lay_defaults(const LoopFile* file) {
  file_ = file;
  const LoopKind& kind = loop_kind(file == nullptr ? "" : file->reading.format);
  refuse_unhonoured_flags(call_, kind, file);
  if (kind.blocks_tests) settings_.paths.blocked = policy::BlockedPaths::defaults();
  apply_operator_defaults(call_, kind.refused_flags);
  configured_ = settings_;
  host::lower_defaults(settings_);
  if (file != nullptr) file->lower(settings_);
  if (file != nullptr && file->reading.default_budget) host::lower_caps(settings_);
  keep_within(settings_.budget, configured_.budget);
  // Either flag replaces the agent, however the lower layers named it.
  if (call_.given("--exec")) settings_.loop.agent.clear();
  if (call_.given("--agent")) settings_.loop.exec.clear();
  if (call_.given("--check")) settings_.check.targeted_command.clear();
}

void SettingLayers::complete() {
  settle_model();
  check_expected_variables(settings_);
  // The config's hosts for set-up are for the runs that have one.
  if (settings_.loop.setup.empty() && !call_.given("--setup-allow")) settings_.egress.setup_allow.clear();
  operators_hosts_ = settings_.egress;
  for (const auto& [kind, value] : open_requests()) {
    if (kind == Request::Kind::host) settings_.egress.allow.push_back(value);
    if (kind == Request::Kind::setup_host) settings_.egress.setup_allow.push_back(value);
  }
  loop_kind(settings_.file.format).complete(settings_);

  // A key that the operator names is for a provider that the operator has in mind.
  const bool named_key = call_.given("--key-env") || call_.given("--mint-cmd");
  if (named_key && settings_.model.endpoint.empty() && file_chose_provider()) {
    throw Halt(HaltReason::credential_scope_invalid,
               "the loop file chose " + settings_.model.provider +
                   " to receive the key that you named; if that is right, pass --model-provider " +
                   settings_.model.provider);
  }
}

bool SettingLayers::file_chose_provider() const {
  const std::string& provider = settings_.model.provider;
  if (file_ == nullptr || call_.given("--model-provider") || provider == configured_.model.provider)
    return false;
  return !call_.given("--agent") || provider != default_provider(settings_.loop.agent);
}

void SettingLayers::settle_model() {
  policy::ModelSettings& model = settings_.model;
  if (model.provider.empty() && !settings_.loop.agent.empty())
    model.provider = default_provider(settings_.loop.agent);
  if (model.provider == configured_.model.provider) return;
  if (self_hosted(model.provider) && file_ != nullptr && !call_.given("--model-provider")) {
    throw Halt(HaltReason::workspace_invalid,
               "the provider " + model.provider +
                   " is a server on this host, which a loop file can't choose; " + "pass --model-provider " +
                   model.provider);
  }
  // The config's key and endpoint are for the config's provider, and must reach no other.
  const auto drop = [&](const char* flag, std::string& value) {
    if (!call_.given(flag)) value.clear();
  };
  drop("--model-endpoint", model.endpoint);
  drop("--key-env", model.key_env);
  drop("--mint-cmd", model.mint_command);
  drop("--revoke-cmd", model.revoke_command);
  drop("--mint", model.mint_service);
  if (!configured_.model.provider.empty() && model.model_id == configured_.model.model_id)
    drop("--model-id", model.model_id);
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
    return now == value && configured != value && !call_.given(flag);
  };
  switch (request.kind) {
    case Request::Kind::host:
      return std::ranges::count(operators_hosts_.allow, value) > 0;
    case Request::Kind::setup_host:
      return std::ranges::count(operators_hosts_.setup_allow, value) > 0;
    case Request::Kind::image:
      return !still_the_files(settings_.zones.agent_image, configured_.zones.agent_image, "--agent-image") &&
             !still_the_files(settings_.zones.exec_image, configured_.zones.exec_image, "--exec-image");
    case Request::Kind::judge_provider:
      return !settings_.oversight.judge.enabled ||
             !still_the_files(settings_.oversight.judge.model.provider,
                              configured_.oversight.judge.model.provider, "--judge-provider");
    case Request::Kind::channel:
      return !still_the_files(settings_.oversight.escalation.channel,
                              configured_.oversight.escalation.channel, "--escalate");
    case Request::Kind::budget_usd:
      return call_.given("--budget-usd") || settings_.budget.usd <= configured_.budget.usd;
    case Request::Kind::host_file:
      // Within the run's repository only the clone is read.
      return settings_.file.folder.has_value();
  }
  return false;
}

}  // namespace bulkhead::runner
