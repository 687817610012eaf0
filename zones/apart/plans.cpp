#include "zones/apart/plans.h"

#include "base/helper_program.h"
#include "zones/apart/crossing.h"
#include "zones/native/step_plan.h"

namespace bulkhead::zones {
namespace {

// An agent may write its own PATH into a script for its shell, so that PATH has to serve both zones.
std::string search_for_both(std::string_view agents, std::string_view commands) {
  base::Strings folders{std::string(kStubLinks)};
  for (const auto search : {commands, agents}) {
    for (const auto folder : base::split(search, ':')) {
      if (std::ranges::count(folders, folder) == 0) folders.emplace_back(folder);
    }
  }
  return base::join(folders, ":");
}

}  // namespace

PlansApart plan_apart(const Step& step, const policy::ZonePolicy& policy,
                      const base::Environment& agent_variables, const base::Environment& command_variables) {
  const Apart& apart = *step.apart;
  Step second = step;
  second.argv = {"sh", "-c", apart.prelude};
  second.egress = apart.egress;
  second.terminal.reset();
  for (const auto& [name, value] : apart.withheld) second.env.erase(name);
  StepPlan commands = plan_step(second, policy, command_variables);
  commands.role = StepPlan::Role::commands;
  if (apart.prelude.empty()) commands.argv.clear();

  Step first = step;
  first.services = false;
  first.mounts.push_back({base::helper_program(kStubProgram), std::string(kStub)});
  first.env.insert(agent_variables.begin(), agent_variables.end());
  first.env["PATH"] = search_for_both(first.env["PATH"], value_in(commands.env, "PATH"));
  // Programs load settings, plug-ins and cached code from all of these, so none may be a shared folder.
  for (const char* name : {"HOME", "XDG_RUNTIME_DIR", "BUN_TMPDIR"}) first.env[name] = kAgentHome;
  for (const char* name : {"XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME"})
    first.env.erase(name);
  first.env["NODE_DISABLE_COMPILE_CACHE"] = "1";
  for (const auto& [name, value] : apart.withheld) first.env[name] = value;
  StepPlan agent = plan_step(first, policy, {});
  agent.role = StepPlan::Role::agent;
  for (const auto& [name, value] : apart.withheld) {
    if (!value.empty()) agent.withheld.push_back(value);
  }
  return {std::move(agent), std::move(commands)};
}

}  // namespace bulkhead::zones
