// Effects that may change the world outside, which a resumed run must not repeat unasked.

#include "runner/engine/engine.h"

namespace bulkhead::runner {

std::optional<GateAnswer> Engine::outward(const records::Record& announcement, std::string_view result,
                                          const std::string& what) {
  // An earlier session's announcement with no result after it is an attempt whose end nobody saw.
  const auto earlier_attempt_unfinished = [&] {
    return effects_.replayed() && !(effects_.replaying() && effects_.upcoming() == result);
  };
  record_effect(announcement);
  while (earlier_attempt_unfinished()) {
    GateAnswer answer =
        gate({"The run stopped during " + what + ", which may already have taken effect. Do it again?"});
    if (!answer.approved) return answer;
    record_effect(announcement);
  }
  if (!effects_.replayed()) sync();
  return std::nullopt;
}

Outcome Engine::outward_command(Workspace& where, const StepRequest& request, const std::string& what) {
  if (const auto refusal = outward(records::Outward{iteration_, request.role}, records::Step::kType, what))
    throw policy::Halt(policy::HaltReason::reviewer_rejected,
                       refusal->reviewer + " chose not to repeat " + what);
  return command(where, request);
}

}  // namespace bulkhead::runner
