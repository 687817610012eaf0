#pragma once

#include <string>
#include <vector>

#include "policy/formats/loopflow/knowledge.h"
#include "runner/loops/loopflow/prompts.h"

namespace bulkhead::runner::loopflow {

struct Turn {
  Outcome outcome;        // `out` is the reply
  base::Strings changed;  // paths
  std::string undone;     // why its changes were, if they were
};

// What is kept of each, for the trace and for judges.
struct TakenTurn {
  std::size_t number = 0;  // among the run's
  int attempt = 0;
  std::string phase;
  std::uint64_t tokens = 0;
  double usd = 0;
  policy::Duration took{};
};

// One loop's calls of the agent. A harness that can be held to a list of tools is. Whatever the harness,
// a turn that changes the tree as it may not is undone.
class Turns {
 public:
  // Says which items of `knowledge:` protect nothing.
  Turns(Run& run, const Loop& loop, const Place& place, Workspace& tree);

  void begin_attempt(int attempt) { attempt_ = attempt; }
  // `phase` is "plan", "act", "reflect", "also" or "judge". With no permissions, the turn only reads.
  Turn take(const std::string& phase, std::string prompt, const Permissions& permissions = {});
  const std::vector<TakenTurn>& taken() const { return taken_; }

 private:
  std::string objection(const clone::Change& change, const Permissions& permissions) const;

  Run& run_;
  const Loop& loop_;
  const Place& place_;
  Workspace& tree_;
  std::vector<policy::loopflow::Knowledge> knowledge_;
  std::vector<TakenTurn> taken_;
  int attempt_ = 0;
};

// The definitions of the loop's tool servers, from the baseline's .mcp.json; empty if it uses none. Halts
// for one that a harness would need and that is not there.
std::string tool_servers(const Run& run, const Loop& loop);
// Throws policy::UsageError for a model or a tool that the run's harness can't take.
void vet_calls(const Loop& loop, const policy::RunSettings& settings);

}  // namespace bulkhead::runner::loopflow
