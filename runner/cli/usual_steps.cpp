#include "runner/cli/usual_steps.h"

#include <algorithm>

#include <fmt/format.h>

#include "policy/halt.h"
#include "runner/cli/gate_prompt.h"
#include "runner/session/loop_file/ecosystem.h"

namespace bulkhead::runner {

void offer_usual_steps(policy::RunSettings& settings, const base::Path& folder) {
  policy::LoopSettings& loop = settings.loop;
  const bool has_agent = !loop.exec.empty() || !loop.agent.empty();
  const bool lacks_check = settings.check.command.empty() && loop.plan.empty() && !loop.interactive;
  if (!has_agent || !lacks_check || !is_directory(folder)) return;
  const auto project = detect_ecosystem(folder);
  if (!project) return;

  // A set-up that the operator gave is kept.
  const bool sets_up = loop.setup.empty() && !project->setup.empty();
  base::Strings flags{"--check", project->check};
  if (sets_up) flags.insert(flags.begin(), {"--setup", project->setup, "--setup-allow", project->preset});
  const std::string choice = fmt::format(
      "a loop needs a check to tell it when to stop. For this {} project, `bulkhead init` would "
      "choose:\n  {}\n",
      project->name, base::shell_command(flags));
  if (!agreed_at_terminal("There is no loop.yml, and " + choice + "Go on with that?"))
    throw policy::UsageError(choice +
                             "Add those flags or your own, or have `bulkhead init` write a loop.yml");

  settings.check.command = project->check;
  if (!sets_up) return;
  loop.setup = project->setup;
  base::Strings& allowed = settings.egress.setup_allow;
  if (std::ranges::count(allowed, project->preset) == 0) allowed.push_back(project->preset);
}

}  // namespace bulkhead::runner
