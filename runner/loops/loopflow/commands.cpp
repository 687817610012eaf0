#include "runner/loops/loopflow/commands.h"

#include <fmt/format.h>

#include "policy/formats/loop_file/diagnostic.h"
#include "runner/scan/passing_lines.h"

namespace bulkhead::runner::loopflow {
namespace {

Observation red(const Command& command, const Outcome& outcome) {
  return {.green = false,
          .failure = policy::cite(command.written) + " fails",
          .output = without_passing_lines(outcome.transcript())};
}

// Such a program may be what the loop is to write. Any other that is missing is a fault of the zone.
bool runs_a_file_of_the_tree(const Command& command) {
  const std::string program = command.written.substr(0, command.written.find(' '));
  return program.find('/') != std::string::npos || program == "sh" || program == "bash";
}

}  // namespace

Command placed(Command command, const Place& place, const Engine& engine) {
  if (place.dir == engine.subdir()) return command;
  const std::string dir = fmt::format("{}/{}", zones::kWorkDir, place.dir);
  command.script = "cd " + base::shell_quote(dir) + " || exit; " + command.script;
  return command;
}

Observation try_command(Engine& engine, Workspace& tree, const std::string& role, const Command& command) {
  for (int run = 0; run < command.runs; ++run) {
    const Outcome outcome = engine.command(tree, shell_step(role, command.script));
    if (!outcome.succeeded()) return red(command, outcome);
  }
  return {};
}

CommandChecks::CommandChecks(Engine& engine, const Loop& loop, const Place& place, Workspace& tree) {
  for (const Command& command : loop.commands) {
    policy::CheckSettings settings = engine.settings().check;
    settings.command = commands_.emplace_back(placed(command, place, engine)).script;
    oracles_.emplace_back(engine, settings, tree, runs_a_file_of_the_tree(command));
  }
}

Observation CommandChecks::baseline() const {
  for (std::size_t at = 0; at < commands_.size(); ++at) {
    if (const Verdict& verdict = oracles_[at].baseline(); !verdict.green)
      return red(commands_[at], verdict.outcome);
  }
  return {};
}

Observation CommandChecks::observe(Workspace& tree) {
  Observation seen;
  for (std::size_t at = 0; at < commands_.size(); ++at) {
    for (int run = 0; run < commands_[at].runs; ++run) {
      const Verdict verdict = oracles_[at].judge(tree);
      if (!verdict.green) return red(commands_[at], verdict.outcome);

      seen.output = verdict.outcome.transcript();
    }
  }
  return seen;
}

std::vector<Oracle*> CommandChecks::oracles() {
  std::vector<Oracle*> all;
  all.reserve(oracles_.size());
  for (Oracle& oracle : oracles_) all.push_back(&oracle);
  return all;
}

}  // namespace bulkhead::runner::loopflow
