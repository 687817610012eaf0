#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runner/checks/oracle.h"
#include "runner/loops/loopflow/run.h"

// Command and test predicates, and hooks.
namespace bulkhead::runner::loopflow {

using policy::loopflow::Command;

struct Observation {
  bool green = true;
  std::string failure;  // which predicate did not hold
  std::string output;
};

// The same command, to be started wherever the run's steps start.
Command placed(Command command, const Place& place, const Engine& engine);
// Runs it with no guard, for what does not decide that a goal is met.
Observation try_command(Engine& engine, Workspace& tree, const std::string& role, const Command& command);

// One loop's commands, each with its oracle.
class CommandChecks {
 public:
  // Takes the baselines.
  CommandChecks(Engine& engine, const Loop& loop, const Place& place, Workspace& tree);

  const std::vector<Command>& commands() const { return commands_; }
  Observation baseline() const;
  // In order, up to the first that is red.
  Observation observe(Workspace& tree);
  std::vector<Oracle*> oracles();

 private:
  std::vector<Command> commands_;
  std::deque<Oracle> oracles_;
};

}  // namespace bulkhead::runner::loopflow
