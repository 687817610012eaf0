#pragma once

#include <map>
#include <string>
#include <string_view>

#include "runner/agents/harness.h"

namespace bulkhead::runner {

// How one agent program is driven. In each word and value, {model}, {provider}, {origin}, {base_url}
// and {key_variable} are filled in.
struct Harness {
  enum class Prompt { standard_input, last_argument };

  std::string_view name;
  std::string_view default_provider;
  // The providers that it can call, each with its own name for it. Empty: it is not told.
  std::map<std::string_view, std::string_view> providers;
  base::Strings command;
  base::Environment env;
  Prompt prompt = Prompt::standard_input;
  std::string_view prompt_flag;  // comes just before a last argument
  base::Strings model_flags;
  // Set to a chosen model as well, so that side tasks keep to the run's pin.
  base::Strings model_variables;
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
  AgentReply (*read)(std::string_view output) = nullptr;
};

base::Strings harness_names(bool (*such_that)(const Harness&) = nullptr);
// Throws policy::UsageError, naming the known ones.
const Harness& find_harness(std::string_view name);

}  // namespace bulkhead::runner
