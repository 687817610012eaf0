#include "runner/agents/harness_choice.h"

#include <algorithm>
#include <exception>

#include "policy/halt.h"

namespace bulkhead::runner {

namespace {

// These can't be kept from loading plug-ins or settings from the work tree, which is searched for those
// before a turn.
bool loads_from_the_tree(const std::string& harness) {
  return harness == "opencode" || harness == "gemini-cli";
}

}  // namespace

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

void check_hooks(const policy::LoopSettings& loop) {
  if (!loop.agent_hooks) return;
  if (loop.commands_beside_agent) {
    throw policy::UsageError(
        "--agent-hooks with --commands-beside-agent would run the repository's hooks beside the model's "
        "token; leave one out");
  }
  if (std::ranges::none_of(harnesses_of(loop), takes_hooks))
    throw policy::UsageError("--agent-hooks is for --agent claude-code; leave it out");
}

void check_services(const policy::RunSettings& settings) {
  const policy::LoopSettings& loop = settings.loop;
  if (settings.zones.services.empty() || loop.commands_beside_agent || !loop.exec.empty()) return;
  for (const std::string& agent : harnesses_of(loop)) {
    if (!loads_from_the_tree(agent)) continue;
    throw policy::UsageError("a --service starts before the agent, and could leave code that " + agent +
                             " would load beside the model's token; start it from the check, use another "
                             "agent, or give --commands-beside-agent");
  }
}

std::optional<zones::Layer> separation_layer(const policy::LoopSettings& loop) {
  base::Strings agents = harnesses_of(loop);
  std::erase(agents, "llm");
  if (agents.empty() || !loop.exec.empty()) return std::nullopt;
  zones::Layer layer{"commands apart", false, "switched off by --commands-beside-agent"};
  if (loop.commands_beside_agent) return layer;
  const auto other = std::ranges::find_if_not(agents, can_run_apart);
  layer.enforced = other == agents.end();
  layer.detail = layer.enforced ? "the agent's commands run in a zone with neither its token nor the model"
                                : "the agent " + *other + " runs its commands in its own zone";
  if (const auto loader = std::ranges::find_if(agents, loads_from_the_tree);
      layer.enforced && loader != agents.end())
    layer.detail +=
        "; " + *loader +
        " loads settings from the work tree, which was searched before each turn but not during it";
  return layer;
}

base::Strings harnesses_of(const policy::LoopSettings& loop) {
  base::Strings harnesses = loop.harnesses;
  if (!loop.agent.empty() && std::ranges::count(harnesses, loop.agent) == 0) harnesses.push_back(loop.agent);
  return harnesses;
}

}  // namespace bulkhead::runner
