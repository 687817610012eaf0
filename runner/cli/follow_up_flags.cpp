#include "runner/cli/follow_up_flags.h"

#include "runner/session/setting_layers.h"

namespace bulkhead::runner {

policy::RunSettings follow_up_settings(const EarlierRun& earlier, const GivenSettings& given) {
  policy::RunSettings settings = inherited_settings(earlier);
  SettingLayers(settings, given).complete();
  return settings;
}

void plan_follow_up(const Invocation& call, const std::string& id, const GivenSettings& given, NewRun& plan) {
  for (const std::string flag : {"--repo", "--branch", "--no-repo", "--dirty"}) {
    if (call.given(flag)) throw policy::UsageError("--from starts from that run's files; leave out " + flag);
  }
  const EarlierRun& earlier = plan.earlier.emplace(find_earlier_run(choose_run(id)));
  plan.source = earlier.source;
  plan.settings = follow_up_settings(earlier, given);
}

}  // namespace bulkhead::runner
