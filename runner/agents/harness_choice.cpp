#include "runner/agents/harness_choice.h"

#include <algorithm>
#include <exception>

#include "policy/halt.h"

namespace bulkhead::runner {

void settle_harnesses(policy::RunSettings& settings, std::vector<AgentCall> calls) {
  policy::LoopSettings& loop = settings.loop;
  if (!loop.exec.empty() && !loop.agent.empty()) throw policy::UsageError("give --agent or --exec, not both");
  if (!loop.exec.empty() || calls.empty()) return;
  // `llm` can call any provider, so the others' usual ones are tried first.
  std::ranges::stable_partition(calls, [](const auto& call) { return call.harness != "llm"; });
  base::Strings providers;
  for (auto& call : calls) {
    if (!loop.agent.empty()) call.harness = loop.agent;
    if (std::ranges::count(loop.harnesses, call.harness) > 0) continue;
    loop.harnesses.push_back(call.harness);
    if (auto usual = default_provider(call.harness); !usual.empty()) providers.push_back(std::move(usual));
  }
  if (providers.empty() || !settings.model.provider.empty()) providers = {settings.model.provider};

  std::exception_ptr first_refusal;
  for (const auto& provider : providers) {
    settings.model.provider = provider;
    try {
      for (const auto& call : calls) plan_launch(call, settings.model);
      return;
    } catch (const policy::UsageError&) {
      if (!first_refusal) first_refusal = std::current_exception();
    }
  }
  std::rethrow_exception(first_refusal);
}

base::Strings harnesses_of(const policy::LoopSettings& loop) {
  base::Strings harnesses = loop.harnesses;
  if (!loop.agent.empty() && std::ranges::count(harnesses, loop.agent) == 0) harnesses.push_back(loop.agent);
  return harnesses;
}

}  // namespace bulkhead::runner
