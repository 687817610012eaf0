#include "runner/agents/briefing.h"

#include "policy/halt.h"
#include "runner/agents/harness_table.h"
#include "runner/agents/instructions/obeyed_files.h"
#include "runner/agents/interfaces.h"

namespace bulkhead::runner {
namespace {

void refuse_plugins(const std::string& path) {
  if (path.empty()) return;
  throw policy::Halt(
      policy::HaltReason::workspace_invalid,
      path +
          " may give opencode a plugin, which it can't be kept from running beside the model's "
          "token; start from a commit that has none, or use another agent");
}

}  // namespace

Briefing brief(const AgentCall& call, const TurnPlace& place, const std::string& operators_folder) {
  const Harness& harness = find_harness(call.harness);
  const base::Path cwd = (base::Path("/") / place.cwd / "").lexically_normal().parent_path().relative_path();
  instructions::Occasion occasion{
      .cwd = cwd, .tools_limited = call.allowed_tools.has_value(), .gives_hooks = call.hooks};
  if (harness.name == "opencode") refuse_plugins(instructions::opencode_plugins_in(place.work, occasion.cwd));
  Briefing briefing;
  std::string objection;
  if (harness.name == "gemini-cli") {
    objection = instructions::gemini_settings_in(place.work, occasion.cwd);
    occasion.reads_settings = objection.empty();
    occasion.reads_nothing = !objection.empty();
    briefing.env["GEMINI_CLI_TRUST_WORKSPACE"] = objection.empty() ? "true" : "false";
  }
  const auto operators =
      operators_folder.empty() ? nullptr : instructions::operators_source(operators_folder);
  const instructions::Layout* layout = call.interactive ? find_interface(harness.name).layout : nullptr;
  briefing.bundle =
      gather(layout != nullptr ? *layout : *harness.layout,
             *instructions::commit_source(place.repository, place.commit), operators.get(), occasion);
  if (!objection.empty()) {
    base::Strings& left_out = briefing.bundle.left_out;
    left_out.insert(
        left_out.begin(),
        "git and other commands that Gemini CLI keeps for trusted folders, where it would obey " + objection);
  }
  return briefing;
}

}  // namespace bulkhead::runner
