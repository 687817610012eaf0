#include "runner/loops/loopflow/turns.h"

#include <algorithm>

#include "policy/formats/loop_file/diagnostic.h"

namespace bulkhead::runner::loopflow {
namespace {

constexpr const char* kToolServersFile = ".mcp.json";

// Nothing for a harness that takes no list.
std::optional<base::Strings> tools_for(const std::string& harness, const Permissions& permissions,
                                       const base::Strings& servers) {
  const bool claude = harness == "claude-code";
  if (!claude && harness != "opencode" && harness != "pi") return std::nullopt;
  base::Strings tools{"Read", "Grep", harness == "pi" ? "Find" : "Glob"};
  if (permissions.grants("edit")) tools.insert(tools.end(), {"Edit", "Write"});
  // No narrower tool does either. The shell is the zone's, and reaches only what the zone does.
  if (permissions.grants("migrate") || permissions.grants("deploy")) tools.emplace_back("Bash");
  if (claude && permissions.grants("delete")) tools.emplace_back("Bash(rm:*)");
  for (const std::string& server : claude ? servers : base::Strings()) tools.push_back("mcp__" + server);
  return tools;
}

// The operator's choice holds for every phase.
std::string model_for(const Loop& loop, const std::string& phase, const policy::RunSettings& settings) {
  if (!settings.model.model_id.empty()) return settings.model.model_id;
  return loop.models.at(phase == "judge" ? "act" : phase);
}

}  // namespace

Turns::Turns(Run& run, const Loop& loop, const Place& place, Workspace& tree)
    : run_(run), loop_(loop), place_(place), tree_(tree) {
  for (const std::string& item : loop.knowledge) knowledge_.emplace_back(item, place.dir);
  if (knowledge_.empty()) return;
  Engine& engine = run.engine();
  engine.aside([&] {
    const base::Strings files = engine.repository().files(tree.commit());
    for (std::size_t at = 0; at < knowledge_.size(); ++at) {
      if (std::ranges::any_of(files, [&](const auto& path) { return knowledge_[at].covers(path); })) continue;
      engine.log(records::Milestone{
          engine.iteration(), "knowledge",
          policy::cite(loop.knowledge[at]) + " names no file of the tree, so the agent is only told of it"});
    }
  });
}

Turn Turns::take(const std::string& phase, std::string prompt, const Permissions& permissions) {
  Engine& engine = run_.engine();
  const policy::RunSettings& settings = engine.settings();
  const bool acts = phase == "act" || phase == "also";
  const std::string model = model_for(loop_, phase, settings);
  AgentTurn turn{.call = {.prompt = std::move(prompt),
                          .model_id = settings.loop.exec.empty() ? model : "",
                          .allowed_tools = tools_for(settings.loop.agent, permissions,
                                                     acts ? loop_.tools : base::Strings()),
                          .mcp_config = acts ? tool_servers(run_, loop_) : ""},
                 .env = {{"BULKHEAD_PHASE", phase}},
                 .cwd = place_.dir};
  // Where no list holds it back, what it writes is recorded, so that all of it can be undone.
  turn.edits = acts || !turn.call.allowed_tools;
  if (!model.empty()) turn.env["BULKHEAD_MODEL"] = model;
  if (!turn.call.mcp_config.empty()) turn.env["BULKHEAD_MCP_CONFIG"] = turn.call.mcp_config;
  if (const std::string& name = run_.program().runs_as; !name.empty())
    turn.env["BULKHEAD_RUNS_AS"] = turn.env["GIT_AUTHOR_NAME"] = name;

  const std::string before = tree_.commit();
  // Half a judgement is none.
  turn.may_fail = phase != "judge";
  Turn taken{.outcome = engine.agent(tree_, std::move(turn))};
  const Outcome& outcome = taken.outcome;
  taken_.push_back({run_.next_turn(), attempt_, phase, outcome.tokens, outcome.usd, outcome.took});
  if (tree_.commit() == before) return taken;
  std::string why;
  for (const clone::Change& change : engine.repository().changes(before, tree_.commit())) {
    taken.changed.push_back(change.path);
    if (why.empty()) why = objection(change, permissions);
  }
  if (why.empty()) return taken;
  // A choice, since the release that began the run may have had fewer objections.
  const auto undone = engine.choose<records::Reverted>([&] {
    return records::Reverted{engine.iteration(), tree_.commit(), before, "the " + phase + " step " + why};
  });
  if (!undone) return taken;
  tree_.move_to(before);
  taken.undone = undone->why;
  return taken;
}

std::string Turns::objection(const clone::Change& change, const Permissions& permissions) const {
  const bool deleted = change.kind == clone::Change::Kind::deleted;
  if (deleted && permissions.withholds("delete")) return "may delete no file, but deleted " + change.path;
  if (!permissions.grants("edit") && !(deleted && permissions.grants("delete")))
    return "may change no file, but changed " + change.path;
  const bool is_reference =
      std::ranges::any_of(knowledge_, [&](const auto& item) { return item.covers(change.path); });
  return is_reference ? "changed " + change.path + ", which is `knowledge`" : "";
}

std::string tool_servers(const Run& run, const Loop& loop) {
  if (loop.tools.empty()) return "";
  const auto file = base::parse_json(base::without_bom(run.read_baseline(kToolServersFile).value_or("")));
  base::Json servers = base::Json::object();
  for (const std::string& name : loop.tools) {
    if (file && file->contains("mcpServers") && (*file)["mcpServers"].contains(name)) {
      servers[name] = (*file)["mcpServers"][name];
    } else if (run.engine().settings().loop.exec.empty()) {
      throw policy::Halt(policy::HaltReason::workspace_invalid,
                         "`use tools from` names the server " + policy::cite(name) +
                             "; define it under mcpServers in a committed " + kToolServersFile);
    }
  }
  return base::to_text({{"mcpServers", servers}});
}

void vet_calls(const Loop& loop, const policy::RunSettings& settings) {
  if (settings.loop.agent.empty()) return;
  for (const auto& [phase, unused] : loop.models) {
    plan_launch({.harness = settings.loop.agent,
                 .model_id = model_for(loop, phase, settings),
                 .mcp_config = loop.tools.empty() ? "" : "{}"},
                settings.model);
  }
}

}  // namespace bulkhead::runner::loopflow
