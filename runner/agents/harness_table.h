#pragma once

#include <map>
#include <string>
#include <string_view>

#include "runner/agents/harness.h"

namespace bulkhead::runner {
namespace instructions {
struct Layout;
}

// How one agent program is driven. In each word and value, {model}, {provider}, {origin}, {base_url}
// and {key_variable} are filled in.
struct Harness {
  enum class Prompt { standard_input, last_argument };

  std::string_view name;
  std::string_view default_provider;
  // The providers that it can call, each with its own name for it. Empty: it is not told.
  std::map<std::string_view, std::string_view> providers;
  base::Strings command;
  // A program that it would download, which the zone does not allow, unless it finds it on PATH.
  std::string_view companion;
  base::Environment env;
  Prompt prompt = Prompt::standard_input;
  std::string_view prompt_flag;  // comes just before a last argument
  base::Strings model_flags;
  // Set when a model is chosen, so that side tasks keep to the run's pin.
  base::Environment model_env;
  // Left to itself it would choose a model at some other provider.
  bool needs_model = false;
  // The flags for a call that may use every tool.
  base::Strings all_tools_flags;
  // Null where a list of tools can't be enforced.
  void (*allow_tools)(const base::Strings& tools, Launch& launch) = nullptr;
  // Goes before the JSON that defines MCP servers. Empty where none can be given.
  std::string_view mcp_flag;
  // What a provider needs besides.
  void (*adapt)(std::string_view provider, Launch& launch) = nullptr;
  // Where it looks for instructions. Null where that is not known.
  const instructions::Layout* layout = nullptr;
  // Shell words. The first is the folder of its user's settings, which gets those instructions. Set-up, which
  // the repository controls, may have left any of them, so all are removed first.
  base::Strings own_folders;
  // Folders in the first of those where its shells leave files for it, or for one another.
  base::Strings shell_folders;
  // Null where it can't be given a repository's hooks and MCP servers.
  void (*choose_hooks)(bool given, Launch& launch) = nullptr;
  AgentReply (*read)(std::string_view output) = nullptr;
};

// For what depends on the token or on $HOME, which are known only inside the zone. The script that is added
// last runs first.
void run_first(const std::string& script, Launch& launch);

// Adds the prompt as the last argument, after `flag` if there is one. Throws policy::UsageError if it can't
// be.
void add_prompt_argument(std::string_view harness, std::string_view flag, const std::string& prompt,
                         Launch& launch);

base::Strings harness_names(bool (*such_that)(const Harness&) = nullptr);
// Throws policy::UsageError, naming the known ones.
const Harness& find_harness(std::string_view name);

}  // namespace bulkhead::runner
