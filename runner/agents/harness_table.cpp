#include "runner/agents/harness_table.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/json.h"
#include "credentials/dialects/vetting.h"
#include "policy/halt.h"
#include "runner/agents/briefing.h"
#include "runner/agents/envelopes.h"
#include "runner/agents/instructions/hooks.h"
#include "runner/agents/instructions/layouts.h"
#include "zones/runtime.h"

namespace bulkhead::runner {

using credentials::is_one_of;
using credentials::Names;
namespace {

constexpr const char* kOpencodeConfig = "OPENCODE_CONFIG_CONTENT";

// --tools chooses what is offered, by bare name; --allowedTools approves, and takes rules like Bash(git:*).
void allow_claude_tools(const base::Strings& tools, Launch& launch) {
  std::set<std::string> offered;
  for (const std::string& tool : tools) offered.insert(tool.substr(0, tool.find('(')));
  if (offered.contains("WebSearch")) {
    throw policy::UsageError("the tool WebSearch runs at the provider, where it can't be audited: remove it");
  }
  launch.argv.push_back("--permission-mode=dontAsk");
  launch.argv.push_back("--tools=" + base::join({offered.begin(), offered.end()}, ","));
  if (!tools.empty()) launch.argv.push_back("--allowedTools=" + base::join(tools, ","));
}

// Loop files mostly use Claude Code's capitals.
base::Strings own_tool_names(const base::Strings& tools, std::string_view harness, Names known) {
  base::Strings names;
  for (const std::string& tool : tools) {
    if (is_one_of(names.emplace_back(base::to_lower(tool)), known)) continue;
    throw policy::UsageError(fmt::format("{} can't be held to the tool '{}': choose among {}", harness, tool,
                                         base::join({known.begin(), known.end()}, ", ")));
  }
  return names;
}

void allow_pi_tools(const base::Strings& tools, Launch& launch) {
  const auto names = own_tool_names(tools, "pi", {"read", "bash", "edit", "write", "grep", "find", "ls"});
  launch.argv.emplace_back(names.empty() ? "--no-tools" : "--tools");
  if (!names.empty()) launch.argv.push_back(base::join(names, ","));
}

// The last rule that matches wins. One permission, edit, covers every way to write a file.
void allow_opencode_tools(const base::Strings& tools, Launch& launch) {
  base::Json rules{{"*", "deny"}};
  for (const std::string& name :
       own_tool_names(tools, "opencode", {"read", "bash", "edit", "write", "grep", "glob", "webfetch"})) {
    rules[name == "write" ? "edit" : name] = "allow";
  }
  launch.env["OPENCODE_PERMISSION"] = base::to_text(rules);
}

void adapt_claude(std::string_view provider, Launch& launch) {
  if (provider == "anthropic") {
    // Given both, it would not behave as a subscription's client.
    run_first("unset ${CLAUDE_CODE_OAUTH_TOKEN:+ANTHROPIC_API_KEY} ANTHROPIC_AUTH_TOKEN", launch);
    return;
  }
  launch.env["ANTHROPIC_BASE_URL"] = provider == "openrouter" ? "{origin}/api" : "{origin}";
  run_first("export ANTHROPIC_AUTH_TOKEN=${key_variable}", launch);
}

void choose_claude_hooks(bool given, Launch& launch) {
  base::Json settings{{"sandbox", {{"enabled", false}}},
                      {"disableAllHooks", !given},
                      {"skipWebFetchPreflight", true},
                      {"skipDangerousModePermissionPrompt", true}};
  // It reloads its settings during a turn, and would start a hook that it wrote there in its own zone.
  if (given) settings["permissions"]["deny"] = {fmt::format("Edit(/{}/**)", zones::kAgentHome)};
  launch.argv.push_back("--settings=" + base::to_text(settings));
  if (given)
    launch.argv.push_back(fmt::format("--mcp-config={}/{}", kInstructionsFolder, instructions::kServersFile));
}

// Naming the model in the config lets opencode call one that its own catalogue lacks.
void adapt_opencode(std::string_view provider, Launch& launch) {
  base::Json entry{{"models", {{"{model}", base::Json::object()}}}};
  if (provider == "ollama") {
    entry["npm"] = "@ai-sdk/openai-compatible";
    entry["options"] = {{"baseURL", "{base_url}"}, {"apiKey", "{env:{key_variable}}"}};
  }
  // It would run formatters and language servers, which load the repository's code, in its own zone. Its
  // snapshots serve only to undo a person's messages.
  launch.env[kOpencodeConfig] = base::to_text({{"share", "disabled"},
                                               {"autoupdate", false},
                                               {"formatter", false},
                                               {"lsp", false},
                                               {"snapshot", false},
                                               {"small_model", "{provider}/{model}"},
                                               {"provider", {{"{provider}", entry}}}});
}

// It takes settings only from files. With `folderTrust` off, an untrusted folder is no reason to exit; the
// policy then approves what --approval-mode can't.
void adapt_gemini(std::string_view /*provider*/, Launch& launch) {
  using base::Json;
  Json pins = Json::array();
  // Compaction and the built-in sub-agents have models of their own.
  for (const char* scope : {"core", "codebase_investigator", "cli_help"}) {
    if (launch.env.contains("GEMINI_MODEL"))
      pins.push_back({{"match", {{"overrideScope", scope}}}, {"modelConfig", {{"model", "{model}"}}}});
  }
  launch.env["BULKHEAD_GEMINI_SETTINGS"] = base::to_text(
      {{"security", {{"auth", {{"selectedType", "gemini-api-key"}}}, {"folderTrust", {{"enabled", false}}}}},
       {"general", {{"enableAutoUpdate", false}, {"enableAutoUpdateNotification", false}}},
       {"privacy", {{"usageStatisticsEnabled", false}}},
       {"advanced", {{"ignoreLocalEnv", true}}},
       {"hooksConfig", {{"enabled", false}}},
       // From the zone, and not by way of the provider.
       {"experimental", {{"directWebFetch", true}}},
       {"modelConfigs", {{"customOverrides", pins}}}});
  launch.env["BULKHEAD_GEMINI_POLICY"] =
      R"(rule = [{toolName = "*", decision = "allow", priority = 1, allowRedirection = true, )"
      R"(allowCommandSubstitution = true}, {toolName = "google_web_search", decision = "deny", priority = 2}])";
  run_first(R"(d=$GEMINI_CLI_HOME/.gemini && mkdir "$d/policies" && )"
            R"(printf %s "$BULKHEAD_GEMINI_SETTINGS" >"$d/settings.json" && )"
            R"(printf %s "$BULKHEAD_GEMINI_POLICY" >"$d/policies/all.toml")",
            launch);
}

// It reads GEMINI_API_KEY only when a file says so.
void adapt_antigravity(std::string_view /*provider*/, Launch& launch) {
  run_first(
      R"(d=~/.gemini/antigravity-cli && mkdir -p "$d" && echo '{"modelProvider":"gemini"}' >"$d/settings.json")",
      launch);
}

const std::vector<Harness>& harnesses() {
  static const std::vector<Harness> table{
      {.name = "claude-code",
       .default_provider = "anthropic",
       .providers = {{"anthropic", ""}, {"openrouter", ""}, {"ollama", ""}},
       .command = {"claude", "-p", "--output-format=json", "--setting-sources=user", "--strict-mcp-config",
                   "--no-session-persistence", "--disallowedTools=WebSearch"},
       .env = {{"CLAUDE_CONFIG_DIR", "/run/agent/claude-config"},
               {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"},
               // It would hand a refused request to another model than the run's.
               {"CLAUDE_CODE_DISABLE_REFUSAL_FALLBACK", "1"},
               // That line starts the prompt and changes with each call, so a gateway's cache never hits.
               {"CLAUDE_CODE_ATTRIBUTION_HEADER", "0"},
               {"IS_SANDBOX", "1"}},
       .model_flags = {"--model={model}"},
       .model_env = {{"ANTHROPIC_SMALL_FAST_MODEL", "{model}"},
                     {"CLAUDE_CODE_SUBAGENT_MODEL", "{model}"},
                     // Even where the model asks for a sub-agent on another.
                     {"CLAUDE_CODE_SUBAGENT_MODEL_FORCE", "1"}},
       .all_tools_flags = {"--dangerously-skip-permissions"},
       .allow_tools = allow_claude_tools,
       .mcp_flag = "--mcp-config=",
       .adapt = adapt_claude,
       .layout = &instructions::claude_layout(),
       .own_folders = {R"("$CLAUDE_CONFIG_DIR")"},
       .shell_folders = {"shell-snapshots", "session-env"},
       .choose_hooks = choose_claude_hooks,
       .read = read_claude_envelope},
      // A provider of our own keeps Codex from trying WebSockets.
      {.name = "codex",
       .default_provider = "openai",
       .providers = {{"openai", ""}, {"openrouter", ""}, {"ollama", ""}},
       .command =
           {"codex", "exec", "--json", "--skip-git-repo-check", "--ignore-rules",
            "--dangerously-bypass-approvals-and-sandbox", "--config=model_provider=bulkhead",
            R"(--config=model_providers.bulkhead={name="bulkhead",base_url="{base_url}",env_key="{key_variable}"})",
            "--config=web_search=disabled", "--config=analytics.enabled=false",
            "--config=features.plugins=false", "--config=features.api_key_model_discovery=false",
            "--config=features.unbounded_connection_retries=false",
            "--config=features.skill_mcp_dependency_install=false",
            // With a snapshot, each command comes after more script than the record of it keeps.
            "--config=features.shell_snapshot=false", "-"},
       .model_flags = {"--model={model}"},
       .layout = &instructions::codex_layout(),
       .own_folders = {"~/.codex", "~/.agents"},
       .read = read_codex_events},
      {.name = "opencode",
       .default_provider = "anthropic",
       .providers = {{"anthropic", "anthropic"},
                     {"openai", "openai"},
                     {"gemini", "google"},
                     {"openrouter", "openrouter"},
                     {"ollama", "ollama"}},
       .command = {"opencode", "run", "--format=json", "--auto", "--title=bulkhead"},
       .companion = "rg",
       .env = {{"OPENCODE_DISABLE_PROJECT_CONFIG", "1"},
               {"OPENCODE_DISABLE_MODELS_FETCH", "1"},
               {"npm_config_offline", "true"}},
       .model_flags = {"--model={provider}/{model}"},
       .needs_model = true,
       .allow_tools = allow_opencode_tools,
       .adapt = adapt_opencode,
       .layout = &instructions::opencode_layout(),
       .own_folders = {R"("${XDG_CONFIG_HOME:-$HOME/.config}"/opencode)",
                       R"("${XDG_DATA_HOME:-$HOME/.local/share}"/opencode)",
                       R"("${XDG_CACHE_HOME:-$HOME/.cache}"/opencode)", "~/.opencode", "~/.claude",
                       "~/.agents"},
       .read = read_opencode_events},
      {.name = "pi",
       .default_provider = "anthropic",
       .providers = {{"anthropic", "anthropic"},
                     {"openai", "openai"},
                     {"gemini", "google"},
                     {"openrouter", "openrouter"}},
       .command = {"pi", "-p", "--mode", "json", "--no-session", "--offline", "--no-extensions",
                   "--no-skills", "--no-prompt-templates", "--no-themes", "--skill",
                   "/run/agent/pi-config/skills", "--prompt-template", "/run/agent/pi-config/prompts"},
       .env = {{"PI_CODING_AGENT_DIR", "/run/agent/pi-config"}, {"PI_TELEMETRY", "0"}},
       .model_flags = {"--provider", "{provider}", "--model", "{model}"},
       .needs_model = true,
       .allow_tools = allow_pi_tools,
       .layout = &instructions::pi_layout(),
       .own_folders = {R"("$PI_CODING_AGENT_DIR")", "~/.agents"},
       .read = read_pi_events},
      {.name = "gemini-cli",
       .default_provider = "gemini",
       .providers = {{"gemini", ""}},
       .command = {"gemini", "--output-format=json", "--approval-mode=yolo"},
       .env = {{"GEMINI_CLI_HOME", "/run/agent/gemini-home"}},
       .model_flags = {"--model={model}"},
       .model_env = {{"GEMINI_MODEL", "{model}"}},
       .adapt = adapt_gemini,
       .layout = &instructions::gemini_layout(),
       .own_folders = {R"("$GEMINI_CLI_HOME"/.gemini)"},
       .read = read_gemini_envelope},
      {.name = "cursor-agent",
       .command = {"cursor-agent", "-p", "--force", "--trust", "--sandbox", "disabled", "--output-format",
                   "json"},
       .prompt = Harness::Prompt::last_argument,
       .model_flags = {"--model", "{model}"},
       .read = read_claude_envelope},
      {.name = "antigravity",
       .default_provider = "gemini",
       .providers = {{"gemini", ""}},
       .command = {"agy", "--output-format", "json", "--dangerously-skip-permissions"},
       .prompt = Harness::Prompt::last_argument,
       .prompt_flag = "-p",
       .model_flags = {"--model", "{model}"},
       .adapt = adapt_antigravity,
       .read = read_antigravity_envelope},
      {.name = "cli", .prompt = Harness::Prompt::last_argument, .read = read_plain_output},
      // It offers the model no tool, which keeps within any list.
      {.name = "llm",
       .default_provider = "openai",
       .needs_model = true,
       .allow_tools = [](const base::Strings&, Launch&) {},
       .read = read_completion},
  };
  return table;
}

}  // namespace

void run_first(const std::string& script, Launch& launch) {
  launch.argv.insert(launch.argv.begin(), {"sh", "-c", script + R"( && exec "$@")", "sh"});
}

base::Strings harness_names(bool (*such_that)(const Harness&)) {
  base::Strings names;
  for (const Harness& harness : harnesses()) {
    if (such_that == nullptr || such_that(harness)) names.emplace_back(harness.name);
  }
  return names;
}

const Harness& find_harness(std::string_view name) {
  const auto found = std::ranges::find(harnesses(), name, &Harness::name);
  if (found != harnesses().end()) return *found;
  throw policy::UsageError(fmt::format("unknown agent '{}': choose one of {}, or run any command with --exec",
                                       name, base::join(harness_names(), ", ")));
}

}  // namespace bulkhead::runner
