#include "runner/session/interactive.h"

#include "policy/halt.h"
#include "runner/agents/interfaces.h"

namespace bulkhead::runner {

void settle_interactive(policy::RunSettings& settings, const GivenSettings& flags) {
  using policy::UsageError;
  if (!settings.loop.interactive) return;
  if (settings.loop.agent.empty() || !settings.loop.exec.empty())
    throw UsageError(
        "--interactive opens an agent's own interface: name it with --agent, and give no --exec");
  find_interface(settings.loop.agent);
  if (!settings.loop.plan.empty())
    throw UsageError("--interactive can't work through a plan; leave one of them out");
  for (const std::string flag : {"--context-tokens", "--no-progress-k", "--max-wait"}) {
    if (flags.has(flag)) throw UsageError(flag + " means nothing to an interactive run; leave it out");
  }
  // What a person leaves is the result.
  settings.acceptance.restore_best = false;
  if (!settings.check.command.empty()) return;
  for (const policy::Setting& setting : policy::all_settings()) {
    const bool needs_check =
        setting.flag.topic == policy::Topic::judge ||
        setting.among({"Check loops", "--expect-red", "--failures-cmd", "--integrity-cmd", "--holdout"});
    if (needs_check && flags.has(setting.flag.name))
      throw UsageError(setting.spelling() + " needs a check; add --check, or leave it out");
  }
}

}  // namespace bulkhead::runner
