#pragma once

// Hooks and MCP servers in Claude Code's formats. Each is made a shell command, so that it leaves the agent's
// zone as every other does.

#include "base/json_fwd.h"
#include "base/text.h"

namespace bulkhead::runner::instructions {

// In the agent's own folder.
inline constexpr const char* kHooksFile = "settings.json";
inline constexpr const char* kServersFile = "mcp.json";

// These add a repository's to those taken so far, and return the names of any that are not commands.
base::Strings take_hooks(const base::Json& settings, base::Json& taken);
base::Strings take_servers(const base::Json& settings, base::Json& taken);

// The same settings, with a shell to start each server that is a command.
base::Json with_servers_in_shells(base::Json settings);

}  // namespace bulkhead::runner::instructions
