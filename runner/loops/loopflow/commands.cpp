#include "runner/loops/loopflow/commands.h"

#include <fmt/format.h>

#include "policy/formats/loop_file/diagnostic.h"

namespace bulkhead::runner::loopflow {
namespace {

Observation red(const Command& command, const Outcome& outcome) {
  return {
      .green = false, .failure = policy::cite(command.written) + " fails", .output = outcome.transcript()};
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

void StartingCounts::remember(const std::string& script, const std::optional<TestReport>& tests) {
  tests_.try_emplace(script, tests);
}

void StartingCounts::guard(const Command& command, const Verdict& green) {
  if (!tests_.contains(command.script)) {
    if (!untouched_) untouched_ = engine_.fork(engine_.repository().base_commit());
    const Outcome outcome = engine_.command(*untouched_, shell_step("baseline", command.script));
    remember(command.script, read_test_report(outcome.transcript(), !outcome.truncated));
  }
  if (const auto& at_start = tests_.at(command.script); too_few_tests(at_start, green.tests)) {
    throw policy::Halt(
        policy::HaltReason::metric_integrity_violation,
        fmt::format("{} is green, but ran {} tests where it ran {} when the run began",
                    policy::cite(command.written), green.tests ? green.tests->ran : 0, at_start->ran));
  }
}

CommandChecks::CommandChecks(Engine& engine, StartingCounts& counts, const Loop& loop, const Place& place,
                             Workspace& tree)
    : counts_(counts) {
  for (const Command& command : loop.commands) {
    policy::CheckSettings settings = engine.settings().check;
    settings.command = commands_.emplace_back(placed(command, place, engine)).script;
    const Oracle& oracle = oracles_.emplace_back(engine, settings, tree, runs_a_file_of_the_tree(command));
    if (tree.commit() == engine.repository().base_commit())
      counts.remember(settings.command, oracle.baseline().tests);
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
      counts_.guard(commands_[at], verdict);
      seen.output = verdict.outcome.transcript();
    }
  }
  return seen;
}

void CommandChecks::confirm(const std::string& commit) {
  for (Oracle& oracle : oracles_) oracle.confirm(commit);
}

}  // namespace bulkhead::runner::loopflow
