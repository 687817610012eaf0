#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runner/checks/oracle.h"
#include "runner/context/prompt.h"
#include "runner/loops/progress.h"

namespace bulkhead::runner {

// Something for the agent to reach.
struct Goal {
  std::string text;  // for the prompt, after the run's own
  Oracle& oracle;
  Verdict start;              // of the oracle, on the work as it stands
  std::vector<Oracle*> kept;  // goals reached earlier, which must stay green
  bool known_feasible = false;
};

// A run's iterations, which it spends on one goal after another.
class Iterations {
 public:
  explicit Iterations(Engine& engine) : engine_(engine), prompts_(engine) {}

  // Gives the agent turns, at least one, until the goal's check is green. Otherwise says why the run ends.
  std::optional<Conclusion> pursue(const Goal& goal);
  // Confirms the work with each oracle on a clean checkout. Halts unless all agree.
  Conclusion succeed(const std::vector<Oracle*>& oracles);

 private:
  struct Pursuit;

  void take_turn(Pursuit& pursuit);
  Verdict judge_turn(const Pursuit& pursuit);
  std::optional<Setback> objection(const Pursuit& pursuit, const Verdict& verdict);
  void require_named_failures(const Verdict& verdict) const;
  void publish(const Pursuit& pursuit);
  Conclusion give_up(const Pursuit& pursuit, Conclusion end);

  Engine& engine_;
  PromptWriter prompts_;
  base::Strings changed_;  // by the latest turn
};

}  // namespace bulkhead::runner
