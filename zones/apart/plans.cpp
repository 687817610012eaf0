#include "zones/apart/plans.h"

#include "base/helper_program.h"
#include "zones/apart/crossing.h"
#include "zones/native/step_plan.h"
#include "zones/view/entry.h"

namespace bulkhead::zones {
namespace {

// `noexec` does not stop a link there from leading to an interpreter.
std::string out_of_agents_reach(std::string_view folder) {
  if (!folder.starts_with('/')) return std::string(kCommandsCwd) + "/" + std::string(folder);
  const std::string path = base::Path(folder).lexically_normal();
  const auto holds_it = [&](std::string_view shared) { return within(path, shared); };
  // One that the host has in its own /tmp is a toolchain's, and is mounted read-only.
  std::error_code unreadable;
  const bool writable =
      holds_it(kWorkDir) || holds_it(kHomeDir) ||
      (std::ranges::any_of(kSharedDirs, holds_it) && !is_directory(base::Path(path), unreadable));
  return writable ? std::string(kCommandsRoot) + path : std::string(folder);
}

// These make a program load code that they name, which may be the repository's.
bool loads_code(std::string_view variable) {
  constexpr auto kBeginnings = std::to_array<std::string_view>(
      {"LD_", "NODE_OPTIONS", "NODE_PATH", "NODE_REPL_", "BUN_", "DENO_", "PYTHON", "PERL", "RUBY",
       "BASH_ENV", "GCONV_PATH", "OPENSSL_", "JAVA_TOOL_OPTIONS", "RIPGREP_CONFIG_PATH"});
  return variable == "ENV" ||
         std::ranges::any_of(kBeginnings, [&](auto start) { return variable.starts_with(start); });
}

// An agent may write its own PATH into a script for its shell, so that PATH has to serve both zones.
std::string search_for_both(std::string_view agents, std::string_view commands) {
  base::Strings folders{std::string(kStubLinks)};
  for (const auto search : {commands, agents}) {
    if (search.empty()) continue;
    for (const auto given : base::split(search, ':')) {
      const std::string folder = out_of_agents_reach(given);
      if (std::ranges::count(folders, folder) == 0) folders.push_back(folder);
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
  // What only the agent's image sets is the agent's own.
  std::erase_if(first.env, [&](const auto& variable) {
    return loads_code(variable.first) && value_in(commands.env, variable.first) == variable.second;
  });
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
