// The engine's steps that a person attends.

#include "base/interrupts.h"
#include "runner/engine/engine.h"

namespace bulkhead::runner {

zones::StepResult Engine::visit(Workspace& where, const StepRequest& request) {
  try {
    if (const auto failed = run_setup_if_needed(where)) {
      log(*failed);
      log(records::Warning{"set-up " + outcome_of(*failed).failure()});
    }
  } catch (const policy::Halt& halt) {
    // That may be just what the person has come to look into.
    if (halt.reason() != policy::HaltReason::workspace_invalid) throw;
    log(records::Warning{halt.what()});
  }
  zones::Step step = zone_step(request, place_for(where, request));
  step.cancel_fd = base::interrupt_fd();
  return request.attendant(parts_.runtime, std::move(step));
}

// The person has seen whatever went wrong, so nothing is waited for or tried again behind their back.
std::optional<policy::Halt> Engine::judge_sitting(const FinishedStep& step, const AgentTurn& turn,
                                                  std::optional<policy::Halt> trouble) {
  constexpr int kLeftByControlC = 130;
  const records::Step& record = step.record;
  const bool passing =
      trouble && trouble->reason() == policy::HaltReason::provider_unavailable && step.turn.provider_answered;
  if (passing) trouble.reset();
  if (trouble && !(turn.checked && step.changed_work)) return trouble;
  const bool left =
      record.ending == zones::Ending::exited && (record.status == 0 || record.status == kLeftByControlC);
  if (!left) {
    return policy::Halt(policy::HaltReason::execution_failure, "the agent " + outcome_of(record).failure() +
                                                                   "; `resume` opens it again on its work");
  }
  pending_halt_ = std::move(trouble);
  return std::nullopt;
}

}  // namespace bulkhead::runner
