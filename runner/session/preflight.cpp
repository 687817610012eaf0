#include "runner/session/preflight.h"

#include "credentials/credential.h"
#include "credentials/prices.h"
#include "runner/host/admission.h"
#include "runner/outlets/escalation.h"
#include "runner/oversight/judge.h"

namespace bulkhead::runner {

void check_oversight(const policy::RunSettings& settings) {
  const policy::OversightSettings& oversight = settings.oversight;
  if (!oversight.escalation.channel.empty()) check_channel(oversight.escalation.channel);
  if (!oversight.judge.enabled) return;
  const policy::ModelSettings& judge = oversight.judge.model;
  if (judge.provider.empty() || judge.model_id.empty()) {
    throw policy::UsageError(
        "the judge needs a provider and a model: give --judge-provider and --judge-model");
  }
  credentials::check_model_settings(judge);
  if (!settings.model.provider.empty()) require_independent_judge(settings, {settings.model.model_id});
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
