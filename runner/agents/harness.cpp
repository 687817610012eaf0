#include "runner/agents/harness.h"

#include <sstream>

#include <fmt/format.h>

#include "base/helper_program.h"
#include "base/json.h"
#include "base/proxy_client.h"
#include "credentials/dialects/vetting.h"
#include "credentials/provider.h"
#include "policy/halt.h"
#include "runner/agents/briefing.h"
#include "runner/agents/harness_table.h"
#include "runner/agents/instructions/hooks.h"
#include "runner/agents/interfaces.h"
#include "zones/runtime.h"

namespace bulkhead::runner {

using credentials::dialect_of;
using credentials::find_provider;
using credentials::is_model_name;
using policy::Provider;
namespace {

using policy::UsageError;

// Linux's limit on one argument.
constexpr std::size_t kLongestArgument = (128 << 10) - 2;
constexpr int kCompletionTokens = 8192;

// The `cli` harness's command. It is the operator's to choose, so it comes from a variable.
base::Strings operators_command() {
  std::istringstream words(
      base::env("BULKHEAD_AGENT_CMD").value_or(base::env("LOOPY_AGENT_CMD").value_or("")));
  base::Strings command;
  for (std::string word; words >> word;) command.push_back(word);
  if (command.empty()) {
    throw UsageError(
        "the cli agent runs the command in BULKHEAD_AGENT_CMD, with the prompt as its last "
        "argument: set that variable, or use --exec");
  }
  return command;
}

base::Strings command_of(const Harness& harness) {
  return harness.name == "cli" ? operators_command() : harness.command;
}

// Null for a harness that is not told its provider.
const Provider* provider_for(const Harness& harness, const policy::ModelSettings& model) {
  if (harness.default_provider.empty()) return nullptr;
  const Provider& provider =
      find_provider(model.provider.empty() ? harness.default_provider : model.provider);
  if (harness.providers.empty() || harness.providers.contains(provider.name)) return &provider;
  base::Strings names;
  for (const auto& [name, own_name] : harness.providers) names.emplace_back(name);
  throw UsageError(fmt::format("{} can't call the provider {}: give --model-provider one of {}", harness.name,
                               provider.name, base::join(names, ", ")));
}

std::string choose_model(const Harness& harness, const Provider* provider, std::string asked) {
  if (asked.empty() && provider != nullptr && (harness.needs_model || provider->self_hosted)) {
    asked = provider->default_model;
    if (asked.empty()) throw UsageError(fmt::format("name the {} model with --model-id", provider->name));
  }
  if (!asked.empty() && (!is_model_name(asked) || asked.starts_with('-'))) {
    throw UsageError(fmt::format("'{}' is not a model's name", asked));
  }
  return asked;
}

std::string harnesses_that(bool (*can)(const Harness&)) {
  return base::join(harness_names(can), ", ");
}

void fill_in(std::string& text, const base::Environment& values) {
  for (const auto& [mark, value] : values) {
    for (std::size_t at = 0; (at = text.find(mark, at)) != std::string::npos; at += value.size()) {
      text.replace(at, mark.size(), value);
    }
  }
}

void fill_in(Launch& launch, const Harness& harness, const Provider* provider, const std::string& model) {
  base::Environment values{{"{model}", model}};
  if (provider != nullptr) {
    values["{provider}"] = harness.providers.at(provider->name);
    values["{origin}"] = provider->origin;
    values["{base_url}"] = fmt::format("{}{}", provider->origin, provider->root);
    values["{key_variable}"] = provider->key_variable;
  }
  for (std::string& word : launch.argv) fill_in(word, values);
  for (auto& [name, value] : launch.env) fill_in(value, values);
}

// Commands get a copy of the agent's folder at the same path, since they run the scripts of its skills. Only
// what its shells write there is shared.
void furnish_own_folder(const Harness& harness, bool apart, Launch& launch) {
  const std::string& own = harness.own_folders.front();
  std::string script = fmt::format("rm -rf {0} && mkdir -p {1} && cp -R {2}/. {1}",
                                   base::join(harness.own_folders, " "), own, kInstructionsFolder);
  if (apart) {
    for (const std::string& name : harness.shell_folders)
      script += fmt::format(" && mkdir -p /tmp/.agent/{1} && ln -s /tmp/.agent/{1} {0}/{1}", own, name);
    launch.prelude = fmt::format("HOME={}; unset XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME; {}",
                                 zones::kAgentHome, script);
  }
  run_first(script, launch);
}

// One request in the provider's own API, for bulkhead-complete to send from inside the zone.
Launch plan_completion(const Provider& provider, const std::string& model, const std::string& prompt) {
  using base::Json;
  const policy::ModelRoute& route = provider.routes.front();
  std::string url = fmt::format("{}{}{}", provider.origin, provider.root, route.path);
  fill_in(url, {{"*", model}});
  Json body{{"model", model}, {"messages", Json::array({{{"role", "user"}, {"content", prompt}}})}};
  if (route.api == policy::ModelApi::gemini) {
    body = {{"contents", Json::array({{{"role", "user"}, {"parts", Json::array({{{"text", prompt}}})}}})}};
  }
  dialect_of(route).limit_output(body, kCompletionTokens);
  const base::Path program = base::helper_program("bulkhead-complete");
  return {.argv = {base::Path(base::kZoneHelperFolder) / program.filename(), url,
                   std::string(provider.key_variable)},
          .input = base::to_text(body),
          .mounts = {{program.parent_path(), base::kZoneHelperFolder}}};
}

}  // namespace

void add_prompt_argument(std::string_view harness, std::string_view flag, const std::string& prompt,
                         Launch& launch) {
  if (prompt.size() > kLongestArgument || prompt.find('\0') != std::string::npos) {
    throw UsageError(
        fmt::format("{} takes its prompt as one argument, which must be text of under 128 KiB: "
                    "shorten it, or use --exec, which gets it on standard input",
                    harness));
  }
  if (!flag.empty()) launch.argv.emplace_back(flag);
  // A leading dash would make it an option.
  launch.argv.push_back(prompt.starts_with('-') ? " " + prompt : prompt);
}

std::string default_provider(std::string_view harness) {
  return std::string(find_harness(harness).default_provider);
}

std::string harness_program(std::string_view harness) {
  const base::Strings command = command_of(find_harness(harness));
  return command.empty() ? "" : command.front();
}

Launch plan_launch(const AgentCall& call, const policy::ModelSettings& model) {
  const Harness& harness = find_harness(call.harness);
  const Provider* provider = provider_for(harness, model);
  const std::string model_id =
      choose_model(harness, provider, call.model_id.empty() ? model.model_id : call.model_id);
  if (call.allowed_tools && harness.allow_tools == nullptr) {
    throw UsageError(
        fmt::format("{} can't be held to allowed tools: remove the list, or use one of {}", harness.name,
                    harnesses_that([](const Harness& other) { return other.allow_tools != nullptr; })));
  }
  if (!call.mcp_config.empty() && harness.mcp_flag.empty()) {
    throw UsageError(
        fmt::format("{} can't be given MCP servers: use {}", harness.name,
                    harnesses_that([](const Harness& other) { return !other.mcp_flag.empty(); })));
  }
  if (harness.name == "llm") return plan_completion(*provider, model_id, call.prompt);

  Launch launch{.argv = command_of(harness), .env = harness.env};
  if (call.interactive) open_interface(find_interface(harness.name), launch);
  const auto add = [&](const base::Strings& words) {
    launch.argv.insert(launch.argv.end(), words.begin(), words.end());
  };
  if (!model_id.empty()) {
    add(harness.model_flags);
    launch.env.insert(harness.model_env.begin(), harness.model_env.end());
  }
  if (harness.adapt != nullptr) harness.adapt(provider->name, launch);
  if (harness.choose_hooks != nullptr) harness.choose_hooks(call.hooks, launch);
  if (harness.layout != nullptr) furnish_own_folder(harness, call.apart, launch);
  fill_in(launch, harness, provider, model_id);
  if (!call.mcp_config.empty()) {
    const auto servers = instructions::with_servers_in_shells(base::Json::parse(call.mcp_config));
    launch.argv.push_back(std::string(harness.mcp_flag) +
                          (call.apart ? base::to_text(servers) : call.mcp_config));
  }
  if (call.allowed_tools) {
    harness.allow_tools(*call.allowed_tools, launch);
  } else {
    add(harness.all_tools_flags);
  }
  if (call.interactive) {
    add_first_message(find_interface(harness.name), call.prompt, launch);
  } else if (harness.prompt == Harness::Prompt::standard_input) {
    launch.input = call.prompt;
  } else {
    add_prompt_argument(harness.name, harness.prompt_flag, call.prompt, launch);
  }
  return launch;
}

bool takes_instructions(std::string_view harness) {
  return find_harness(harness).layout != nullptr;
}

bool can_run_apart(std::string_view harness) {
  const Harness& found = find_harness(harness);
  // One that is not told its provider gets to its model by the allowlist, which its commands have too.
  return !found.command.empty() && !found.default_provider.empty();
}

bool takes_hooks(std::string_view harness) {
  return find_harness(harness).choose_hooks != nullptr;
}

AgentReply read_reply(std::string_view harness, std::string_view output) {
  return find_harness(harness).read(output);
}

}  // namespace bulkhead::runner
