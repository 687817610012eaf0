#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/system.h"
#include "policy/model.h"

namespace bulkhead::runner {

struct AgentCall {
  std::string harness;  // "claude-code", "codex", ...
  std::string prompt;
  std::string model_id;                        // empty: the harness's own choice
  std::optional<base::Strings> allowed_tools;  // nothing: all of them
  std::string mcp_config;    // JSON text that defines MCP servers, which are started in the zone
  bool apart = false;        // whether its commands get a zone of their own
  bool hooks = false;        // whether it is given the repository's hooks and MCP servers
  bool interactive = false;  // a person drives it in its own interface, and the prompt may be empty
};

// How to start an agent program in the agent zone.
struct Launch {
  // A host folder that the zone must show, read-only.
  struct Mount {
    base::Path host;
    std::string inside;
  };

  base::Strings argv;
  base::Environment env;
  std::string input;
  std::vector<Mount> mounts;
  std::string prelude;  // a shell script for the zone of its commands
};

struct AgentReply {
  std::string text;
  std::string error;  // why the call failed, even though the program may have exited 0
};

// All of these throw policy::UsageError for an unknown harness, naming the known ones.
// The provider is empty for a harness that has no usual one.
std::string default_provider(std::string_view harness);
// The program that must be on the operator's PATH; empty when there is none.
std::string harness_program(std::string_view harness);
// Also throws policy::UsageError for a provider or a list of tools that the harness can't honour.
Launch plan_launch(const AgentCall& call, const policy::ModelSettings& model);
// Whether it is known where that agent looks for instructions, so that it can be given them.
bool takes_instructions(std::string_view harness);
// Whether it is known how that agent starts its commands, so that they can be sent to another zone.
bool can_run_apart(std::string_view harness);
// Whether it can be given the repository's hooks and MCP servers.
bool takes_hooks(std::string_view harness);
// The standard output may have lost its middle.
AgentReply read_reply(std::string_view harness, std::string_view output);

}  // namespace bulkhead::runner
