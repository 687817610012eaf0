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

  // Any step but a reduce.
  SavedResult perform(const Step& step);

 private:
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
};

}  // namespace bulkhead::runner
