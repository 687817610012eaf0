// Effects that may change the world outside, which a resumed run must not repeat unasked.

#include "runner/engine/engine.h"

namespace bulkhead::runner {

Outcome Engine::outward_command(Workspace& where, const StepRequest& request, const std::string& what) {
  const auto announce = [&] { note("outward", {{"iteration", iteration_}, {"role", request.role}}); };
  // An earlier session's announcement with no result after it is an attempt whose end nobody saw.
  for (announce(); replayed() && upcoming_effect() != "step"; announce()) {
    const GateAnswer answer =
        gate({"The run stopped during " + what + ", which may already have taken effect. Do it again?"});
    if (!answer.approved) {
      throw policy::Halt(policy::HaltReason::reviewer_rejected,
                         answer.reviewer + " chose not to repeat " + what);
    }
  }
  if (!replayed()) sync();
  return command(where, request);
}

}  // namespace bulkhead::runner
