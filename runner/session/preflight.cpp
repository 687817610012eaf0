#include "runner/session/preflight.h"

#include "credentials/credential.h"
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

}  // namespace bulkhead::runner
