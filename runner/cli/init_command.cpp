#include <system_error>

#include <fmt/format.h>

#include "base/system.h"
#include "runner/agents/harness.h"
#include "runner/cli/commands.h"
#include "runner/cli/flag_values.h"
#include "runner/cli/run_choice.h"
#include "runner/session/loop_file/ecosystem.h"
#include "runner/session/setting_layers.h"

namespace bulkhead::runner {
namespace {

// Plain where that reads back as the same text; a JSON string is YAML too.
std::string yaml_text(const std::string& text) {
  policy::Diagnostics ignored;
  const auto plain = policy::load_yaml("key: " + text, ignored);
  const policy::YamlNode* value = plain ? plain->find("key") : nullptr;
  const bool same = value != nullptr && value->kind == policy::YamlNode::Kind::text && value->text == text;
  return same ? text : base::to_text(text);
}

policy::RunSettings operators_defaults() {
  policy::RunSettings configured;
  const SettingLayers layers(configured, nullptr);
  return configured;
}

// Empty when the operator's config names one, which the file would only override.
std::string usual_agent(const policy::RunSettings& configured) {
  if (!configured.loop.agent.empty() || !configured.loop.exec.empty()) return "";
  for (const char* harness : {"claude-code", "codex", "opencode", "gemini-cli"}) {
    if (base::find_program(harness_program(harness))) return harness;
  }
  return "claude-code";
}

std::string first_loop_file(const Ecosystem& project, const std::string& agent, const std::string& prompt,
                            const policy::RunSettings& configured) {
  std::string text = "version: 1\n\nagent:\n";
  if (!agent.empty()) text += fmt::format("  name: {}\n", yaml_text(agent));
  text += fmt::format("  prompt: {}\n", yaml_text(prompt));
  if (!project.setup.empty()) {
    text += fmt::format(
        "\n# This step and the agent can download from the registry.\nsetup:\n  command: {}\n  allow: [{}]\n",
        yaml_text(project.setup), project.preset);
  }
  return text + fmt::format(
                    "\n# Runs with no network. The loop ends once it passes.\ncheck:\n  command: {}\n"
                    "\nloop:\n  max_iterations: {}\n\nbudget:\n  total_usd: {}\n",
                    yaml_text(project.check), configured.loop.max_iterations, configured.budget.usd);
}

}  // namespace

int init_command(Invocation& call) {
  std::string check;
  std::string agent;
  std::string prompt = "Make the failing tests pass, without changing the tests.";
  bool force = false;
  add_workdir_flag(call);
  call.option("--check", "CMD", set_text(check),
              "The command that runs the tests (default: by the project's files)");
  call.option("--agent", "AGENT", set_text(agent), "The agent program (default: one that is installed)");
  call.option("--prompt", "TEXT", set_text(prompt), "The agent's goal");
  call.flag("--force", force, "Replace an existing loop.yml");
  call.examples("  bulkhead init\n  bulkhead init --agent codex --check \"make test\"\n");
  call.parse();

  if (!force && exists(std::filesystem::symlink_status(kDefaultLoopFile)))
    throw policy::UsageError("there is already a loop.yml; edit it, or replace it with --force");
  Ecosystem project = detect_ecosystem(".").value_or(Ecosystem());
  if (!check.empty()) project.check = check;
  if (project.check.empty()) {
    throw policy::UsageError(
        "found no tests of a Node, Python, Rust, Go, Maven, Gradle, Ruby, CMake or Make project in this "
        "folder; say how to "
        "run them, as in `bulkhead init --check ./test.sh`");
  }
  if (!agent.empty()) harness_program(agent);

  const policy::RunSettings configured = operators_defaults();
  const std::string text =
      first_loop_file(project, agent.empty() ? usual_agent(configured) : agent, prompt, configured);
  try {
    base::write_file_atomically(std::filesystem::absolute(kDefaultLoopFile), text, 0644);
  } catch (const std::system_error& error) {
    throw policy::Halt(policy::HaltReason::workspace_invalid,
                       "can't write loop.yml here: " + error.code().message());
  }
  const LoopFile file = open_loop_file(kDefaultLoopFile);
  const Requests requests = requests_of(file, "");
  record_consent(file, requests);
  call.result() = {
      {"file", file.path.string()}, {"ecosystem", project.name}, {"requests", to_json(requests)}};
  call.print(fmt::format("Wrote and trusted loop.yml{}:\n\n{}\nNext: edit the prompt, then `bulkhead run`.\n",
                         project.name.empty() ? "" : ", for a " + project.name + " project",
                         base::printable(text)));
  return 0;
}

}  // namespace bulkhead::runner
