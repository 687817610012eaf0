#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runner/agents/status_line.h"
#include "runner/checks/assessment.h"
#include "runner/checks/oracle.h"
#include "runner/context/prompt.h"
#include "runner/loops/history.h"
#include "runner/loops/progress.h"

namespace bulkhead::runner {

// Something for the agent to reach.
struct Goal {
  std::string text;  // for the prompt, after the run's own
  Oracle& oracle;
  Verdict start;              // of the oracle, on the work as it stands
  std::vector<Oracle*> kept;  // goals reached earlier, which must stay green
  bool known_feasible = false;
  std::string objection;  // why the last green did not count
  std::string printed;    // by the check that says so
};

// A run's iterations, which it spends on one goal after another.
class Iterations {
 public:
  explicit Iterations(Engine& engine) : engine_(engine), prompts_(engine), assessor_(engine) {}

  // Gives the agent turns, at least one, until the goal's check is green. Otherwise says why the run ends.
  std::optional<Conclusion> pursue(const Goal& goal);
  // For work that each oracle finds green. The agent gets further turns while that green does not count.
  Conclusion finish(const std::vector<Oracle*>& oracles, bool known_feasible);

 private:
  struct Pursuit;

  std::optional<Conclusion> reason_to_stop(const Pursuit& pursuit) const;
  void take_turn(Pursuit& pursuit);
  // Whether the turn's work is kept.
  bool settle_turn(Pursuit& pursuit, const std::string& before);
  Verdict judge_turn(const Pursuit& pursuit, bool changed);
  std::optional<Setback> objection(const Pursuit& pursuit, const Verdict& verdict);
  void require_named_failures(const Verdict& verdict) const;
  void publish(const Pursuit& pursuit);
  Conclusion give_up(const Pursuit& pursuit, Conclusion end);

  Engine& engine_;
  PromptWriter prompts_;
  Assessor assessor_;
  History history_;
  Outcome turn_;           // the agent's latest
  base::Strings changed_;  // by the latest turn that changed anything
};

}  // namespace bulkhead::runner
