#include "runner/agents/instructions/hooks.h"

#include "credentials/dialects/vetting.h"
#include "runner/record/field.h"

namespace bulkhead::runner::instructions {
namespace {

base::Json object_at(const base::Json& settings, const char* key) {
  const base::Json& found = Field(settings)[key].json();
  return found.is_object() ? found : base::Json::object();
}

// With any other key, such as `args` or `url`, the agent itself would do the work.
bool is_shell_hook(const base::Json& hook) {
  const auto is_known = [](const auto& item) {
    return credentials::is_one_of(item.key(), {"type", "command", "timeout", "async", "statusMessage", "if"});
  };
  return Field(hook)["type"].text() == "command" && std::ranges::all_of(hook.items(), is_known);
}

bool is_command_server(const base::Json& server) {
  const std::string type = Field(server)["type"].text();
  return !Field(server)["command"].text().empty() && (type.empty() || type == "stdio");
}

base::Json server_in_shell(const base::Json& server) {
  base::Json arguments = base::Json::array({"-c", R"(exec "$@")", "sh", Field(server)["command"].text()});
  for (const std::string& word : Field(server)["args"].texts()) arguments.push_back(word);
  return {{"command", "/bin/sh"}, {"args", arguments}, {"env", object_at(server, "env")}};
}

}  // namespace

base::Strings take_hooks(const base::Json& settings, base::Json& taken) {
  base::Strings refused;
  const base::Json events = object_at(settings, "hooks");
  for (const auto& [event, groups] : events.items()) {
    for (const Field group : Field(groups).items()) {
      base::Json kept{{"matcher", group["matcher"].text()}, {"hooks", base::Json::array()}};
      for (const Field hook : group["hooks"].items()) {
        if (is_shell_hook(hook.json())) {
          kept["hooks"].push_back(hook.json());
        } else {
          refused.push_back("a hook for " + event);
        }
      }
      if (!kept["hooks"].empty()) taken["hooks"][event].push_back(std::move(kept));
    }
  }
  return refused;
}

base::Strings take_servers(const base::Json& settings, base::Json& taken) {
  base::Strings refused;
  const base::Json servers = object_at(settings, "mcpServers");
  for (const auto& [name, server] : servers.items()) {
    if (is_command_server(server)) {
      taken["mcpServers"][name] = server_in_shell(server);
    } else {
      refused.push_back("the server " + name);
    }
  }
  return refused;
}

base::Json with_servers_in_shells(base::Json settings) {
  take_servers(base::Json(settings), settings);
  return settings;
}

}  // namespace bulkhead::runner::instructions
