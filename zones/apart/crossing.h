#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "zones/native/protocol.h"

// How a command crosses from an agent's zone to the zone of its commands. The agent starts a stub in the
// program's place, which connects to a socket of its own zone. The other zone's init accepts there.
//
//   stub -> init   CommandRequest: the three streams
//   stub -> init   a signal's number, for each that the stub gets
//   init -> stub   the command's status, as waitpid gave it
//
// If the stub's end closes first, the command's process group is killed.
namespace bulkhead::zones {

inline constexpr const char* kStubProgram = "bulkhead-stub";
// These paths are in the agent's zone.
inline constexpr std::string_view kStub = "/run/bulkhead/stub";
// Holds each program that the stub covers, under its own path.
inline constexpr std::string_view kCoveredFolder = "/run/bulkhead/covered";
// First on PATH, with a link to the stub for each program that the other zone has.
inline constexpr std::string_view kStubLinks = "/run/commands/bin";
// Links to / and to the working folder, which only the commands' zone has. A folder on PATH that is named
// through one of them is found by commands, and never by the agent.
inline constexpr std::string_view kCommandsRoot = "/run/commands/root";
inline constexpr std::string_view kCommandsCwd = "/run/commands/here";
inline constexpr const char* kAgentStartFile = "/run/commands/start";

// Agents call these by their full paths too, so the stub is mounted over them.
inline constexpr auto kCoveredPrograms =
    std::to_array<std::string_view>({"sh", "ash", "dash", "bash", "ksh", "zsh", "fish", "git"});
// These run the code that they are pointed at, which no mount option can prevent. An agent may be written
// for one of them, so they are replaced only on PATH.
inline constexpr auto kInterpreters = std::to_array<std::string_view>(
    {"node", "npm", "npx",  "pnpm", "yarn",   "bun", "bunx", "deno",  "python", "python3", "pip", "pipx",
     "uv",   "uvx", "ruby", "perl", "bundle", "php", "java", "cargo", "go",     "dotnet",  "make"});

inline constexpr std::size_t kCommandRequestLimit = 8 << 20;

// What the stub knows of the agent.
struct AgentStart {
  pid_t pid = 0;  // first, so that the new process can write it there itself
  base::Strings env;
  base::Strings withheld;  // values

  auto fields() { return std::tie(pid, env, withheld); }
};

// The zones may have different images, so a command gets its own zone's variables with the agent's changes.
struct CommandRequest {
  base::Strings argv;
  std::string cwd;
  base::Strings set;    // NAME=VALUE
  base::Strings unset;  // names
  mode_t umask = 0;

  auto fields() { return std::tie(argv, cwd, set, unset, umask); }
};

// Abstract, and so known only in the network namespace of the agent's zone.
inline sockaddr_un crossing_address() {
  sockaddr_un address{.sun_family = AF_UNIX};
  std::string_view("bulkhead-commands").copy(&address.sun_path[1], sizeof address.sun_path - 1);
  return address;
}

inline std::string_view name_of_variable(std::string_view setting) {
  return setting.substr(0, setting.find('='));
}

// Empty if it is not set.
inline std::string_view value_in(const base::Strings& env, std::string_view name) {
  const auto found = std::ranges::find(env, name, name_of_variable);
  return found == env.end() ? "" : std::string_view(*found).substr(std::min(name.size() + 1, found->size()));
}

inline std::string last_part(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

}  // namespace bulkhead::zones
