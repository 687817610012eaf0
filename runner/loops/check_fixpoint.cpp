#include "runner/loops/check_fixpoint.h"

#include "runner/loops/iterations.h"
#include "runner/loops/task_list.h"

namespace bulkhead::runner {

Conclusion drive_check_fixpoint(Engine& engine) {
  if (!engine.settings().loop.plan.empty()) return drive_task_list(engine);
  Oracle oracle(engine, engine.settings().check, engine.work());
  const bool feasible = oracle.known_feasible();
  Iterations iterations(engine);
  const auto end =
      iterations.pursue({.oracle = oracle, .start = oracle.baseline(), .known_feasible = feasible});
  return end ? *end : iterations.finish({&oracle}, feasible);
}

}  // namespace bulkhead::runner
