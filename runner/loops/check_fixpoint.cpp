#include "runner/loops/check_fixpoint.h"

#include "runner/loops/iterations.h"
#include "runner/loops/sittings.h"
#include "runner/loops/task_list.h"

namespace bulkhead::runner {

Conclusion drive_check_fixpoint(Engine& engine) {
  if (!engine.settings().loop.plan.empty()) return drive_task_list(engine);
  if (engine.settings().check.command.empty()) return drive_unchecked(engine);
  Oracle oracle(engine, engine.settings().check, engine.work());
  const bool feasible = oracle.known_feasible();
  Verdict start = oracle.baseline();
  // Work that no verdict has accepted is no baseline: it is judged along with what this run adds.
  if (const auto& earlier = engine.follows(); earlier && earlier->commit != earlier->baseline) {
    engine.work().move_to(earlier->commit);
    start = oracle.judge(engine.work());
  }
  Iterations iterations(engine);
  const auto end =
      iterations.pursue({.oracle = oracle, .start = std::move(start), .known_feasible = feasible});
  return end ? *end : iterations.finish({&oracle}, feasible);
}

}  // namespace bulkhead::runner
