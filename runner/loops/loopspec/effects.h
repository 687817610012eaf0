#pragma once

#include <optional>
#include <string>

#include "policy/formats/loopspec/spec.h"
#include "runner/engine/engine.h"

namespace bulkhead::runner {

// Throws policy::Halt unless a person says yes.
void require_approval(Engine& engine, const std::string& question);

// What a step's `save` reads.
struct SavedResult {
  policy::loopspec::Value value;
  // Set when `value` is the JSON that a command printed, and so says nothing of how the command ended.
  std::optional<std::string> printed;

  policy::loopspec::Value at(const base::Strings& path) const;
};

// Turns steps into the engine's effects, and tries failed ones again.
class StepEffects {
 public:
  using Step = policy::loopspec::Step;

  StepEffects(Engine& engine, const policy::loopspec::Spec& spec, const policy::loopspec::Scope& scope)
      : engine_(engine), spec_(spec), scope_(scope) {}

  // Begins the loop, or learns by which rules an earlier session began it.
  records::LoopStarted begin();
  // Whether saved values are checked, watchers pause and `auto_approve_in` holds. Not in a run that a release
  // without these began, whose journal must be replayed as it was made.
  bool has_current_rules() const;

  // Any step but a reduce. Gives the variables that it saves.
  policy::loopspec::Variables perform(const Step& step);
  void pass(const policy::loopspec::Gate& gate);
  // Why the value can't be put in that variable.
  std::string misfit(const std::string& name, const policy::loopspec::Value& value) const;

 private:
  SavedResult result_of(const Step& step);
  SavedResult shell(const Step& step);
  SavedResult http(const Step& step);
  SavedResult agent(const Step& step);
  Outcome take_turn(const Step& step, const AgentTurn& turn);
  void sleep(const Step& step);
  bool is_completion_hook(const Step& step) const;
  int retries(const Step& step) const;
  records::Retry retry(const Step& step, int attempt) const;
  void pause_after(int attempt);
  void back_off(const Step& step, int attempt);

  Engine& engine_;
  const policy::loopspec::Spec& spec_;
  const policy::loopspec::Scope& scope_;
  int edition_ = 0;
};

}  // namespace bulkhead::runner
