#include "runner/loops/check_fixpoint.h"

#include <fmt/format.h>

#include "runner/context/prompt.h"
#include "runner/loops/progress.h"

namespace bulkhead::runner {

Conclusion drive_check_fixpoint(Engine& engine) {
  const policy::LoopSettings& loop = engine.settings().loop;
  Workspace& work = engine.work();
  Oracle oracle(engine, engine.settings().check, work);
  Verdict accepted = oracle.baseline();
  Progress progress(accepted, loop.no_progress_k);
  std::string setback;

  for (int iteration = 1; iteration <= loop.max_iterations; ++iteration) {
    if (auto stuck = progress.stuck(); stuck && !engine.replayed()) return std::move(*stuck);
    engine.begin_iteration(iteration);
    const std::string before = work.commit();
    engine.agent(work, {.call = {.prompt = iteration_prompt(engine, accepted, setback)}});
    Verdict verdict = oracle.judge(work);

    if (const Identities broken = progress.regressions(verdict); !broken.empty()) {
      setback = "It broke " + some_of(broken) + ".";
      engine.revert(work, before, setback);
      progress.reject(broken);
    } else if (verdict.green) {
      oracle.confirm(work.commit());
      return {policy::HaltReason::success_condition_met, "the check is green, and so is a clean checkout"};
    } else {
      setback.clear();
      progress.accept(verdict);
      accepted = std::move(verdict);
    }
    engine.enforce_caps();
  }
  return {policy::HaltReason::max_iterations_reached,
          fmt::format("the check is still red at the limit of {} iterations", loop.max_iterations)};
}

}  // namespace bulkhead::runner
