#include "runner/session/preflight.h"

#include "clone/source.h"
#include "credentials/credential.h"
#include "credentials/prices.h"
#include "runner/egress/gateway.h"
#include "runner/host/admission.h"
#include "runner/outlets/escalation.h"
#include "runner/outlets/forge.h"
#include "runner/oversight/judge.h"

namespace bulkhead::runner {

namespace {

void check_judge(const policy::RunSettings& settings) {
  const policy::ModelSettings& judge = settings.oversight.judge.model;
  if (judge.provider.empty() || judge.model_id.empty()) {
    throw policy::UsageError(
        "the judge needs a provider and a model: give --judge-provider and --judge-model" +
        std::string(settings.file.format == policy::kLoopYmlFormat && judge.provider.empty()
                        ? ", or just set the key of another lab than the agent's, such as OPENAI_API_KEY"
                        : ""));
  }
  credentials::check_model_settings(judge);
  if (!settings.model.provider.empty()) require_independent_judge(settings, {settings.model.model_id});
}

void add_oversight_needs(const policy::RunSettings& settings, Needs& needs) {
  const std::string& channel = settings.oversight.escalation.channel;
  if (!channel.empty()) needs.attempt([&] { check_channel(channel); });
  if (settings.oversight.judge.enabled) needs.attempt([&] { check_judge(settings); });
}

}  // namespace

void check_oversight(const policy::RunSettings& settings) {
  Needs needs;
  add_oversight_needs(settings, needs);
  needs.raise();
}

void add_needs(const policy::RunSettings& settings, const base::Path& top, Needs& needs) {
  needs.attempt([&] { check_gateway_options({.egress = settings.egress, .model = settings.model}); });
  add_oversight_needs(settings, needs);
  needs.attempt([&] { host::check_settings(settings); });
  if (!settings.publish.remote.empty()) needs.attempt([&] { find_remote(top, settings.publish.remote); });
  if (settings.feasibility.ref.empty() || top.empty()) return;
  needs.attempt(
      [&] { clone::inspect_source({.start = top, .branch = settings.feasibility.ref, .dirty = "ignore"}); });
}

base::Strings price_warnings(const policy::RunSettings& settings) {
  base::Strings warnings;
  const auto look_up = [&](const policy::ModelSettings& model) {
    if (model.provider.empty() || model.model_id.empty() || model.scripted ||
        policy::is_model_alias(model.model_id))
      return;
    base::Strings own = credentials::configured_prices();
    for (const base::Strings& more : {model.prices, host::gateway_terms(model).prices})
      own.insert(own.end(), more.begin(), more.end());
    const credentials::Prices prices(credentials::find_provider(model.provider), own);
    // The agent program keeps a tag such as [1m] to itself.
    const std::string name = model.model_id.substr(0, model.model_id.find('['));
    if (std::string warning = prices.warning_for(name); !warning.empty())
      warnings.push_back(std::move(warning));
  };
  look_up(settings.model);
  if (settings.oversight.judge.enabled) look_up(settings.oversight.judge.model);
  return warnings;
}

}  // namespace bulkhead::runner
