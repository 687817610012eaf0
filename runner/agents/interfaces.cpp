#include "runner/agents/interfaces.h"

#include <algorithm>

#include <fmt/format.h>

#include "policy/halt.h"
#include "runner/agents/harness_table.h"
#include "runner/agents/instructions/layouts.h"

namespace bulkhead::runner {
namespace {

// It knows a key by its last 20 characters. Trust in the folder loads nothing, given --setting-sources.
constexpr std::string_view kClaudeGreeting =
    "export CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1 && "
    R"(k=$ANTHROPIC_API_KEY && printf '{"hasCompletedOnboarding":true,"projects":{"/work":)"
    R"({"hasTrustDialogAccepted":true}},"customApiKeyResponses":{"approved":["%s"]}}' )"
    R"sh("${k#"${k%????????????????????}"}" >"$CLAUDE_CONFIG_DIR/.claude.json")sh";

// From a trusted folder it would start the repository's MCP servers beside the token.
constexpr std::string_view kCodexGreeting =
    R"(echo 'projects."/work".trust_level = "untrusted"' >~/.codex/config.toml)";

// It reads no AGENTS.md in a folder that is untrusted by name.
const instructions::Layout& distrustful_codex_layout() {
  static const instructions::Layout layout = [] {
    instructions::Layout changed = instructions::codex_layout();
    for (instructions::Text& text : changed.texts) text.copied = true;
    return changed;
  }();
  return layout;
}

const std::vector<Interface>& interfaces() {
  static const std::vector<Interface> table{
      {.harness = "claude-code",
       .unattended_words = {"-p", "--output-format=json", "--no-session-persistence"},
       .greeting = kClaudeGreeting},
      {.harness = "codex",
       .unattended_words = {"exec", "--json", "--skip-git-repo-check", "--ignore-rules", "-"},
       .flags = {"--no-daemon", "--config=check_for_update_on_startup=false"},
       .greeting = kCodexGreeting,
       .first_choice = "1. Open restricted",
       .layout = &distrustful_codex_layout()},
      {.harness = "opencode",
       .unattended_words = {"run", "--format=json", "--title=bulkhead"},
       .flags = {"--pure"},
       .prompt_flag = "--prompt",
       .greeting = "export OPENCODE_DISABLE_AUTOUPDATE=1"},
      {.harness = "pi", .unattended_words = {"-p", "--mode", "json"}, .flags = {"--no-approve"}},
      {.harness = "gemini-cli",
       .unattended_words = {"--output-format=json"},
       .prompt_flag = "--prompt-interactive"},
  };
  return table;
}

}  // namespace

const Interface& find_interface(std::string_view harness) {
  const auto found = std::ranges::find(interfaces(), find_harness(harness).name, &Interface::harness);
  if (found != interfaces().end()) return *found;
  base::Strings names;
  for (const Interface& interface : interfaces()) names.emplace_back(interface.harness);
  throw policy::UsageError(
      fmt::format("--interactive can't open the agent {}: leave it out, or use one of {}", harness,
                  base::join(names, ", ")));
}

void open_interface(const Interface& interface, Launch& launch) {
  for (const std::string& word : interface.unattended_words) std::erase(launch.argv, word);
  launch.argv.insert(launch.argv.end(), interface.flags.begin(), interface.flags.end());
  if (!interface.greeting.empty()) run_first(std::string(interface.greeting), launch);
}

void add_first_message(const Interface& interface, const std::string& prompt, Launch& launch) {
  if (prompt.empty()) return;
  // One word, such as "update" or "review", would be taken for a command of the program.
  const bool one_word = prompt.find_first_of(" \n") == std::string::npos;
  add_prompt_argument(interface.harness, interface.prompt_flag, one_word ? prompt + " " : prompt, launch);
}

}  // namespace bulkhead::runner
