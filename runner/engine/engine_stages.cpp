// The engine's parallel stages: what they are allowed, and what it means for the run when one halts.

#include <algorithm>

#include "base/interrupts.h"
#include "runner/engine/engine.h"

namespace bulkhead::runner {
namespace {

bool is_cut_short(const records::Stage& stage) {
  return stage.ending.is_null() && stage.gate == 0;
}

// The one whose halt says most: a final one, then any that was not merely stopped.
const records::Stage* decisive_halt(const std::vector<records::Stage>& stages) {
  const auto weight = [](const records::Stage& stage) {
    if (!is_cut_short(stage)) return 0;
    if (stage.halt_reason == policy::HaltReason::interrupted) return 1;
    return policy::resumable(stage.halt_reason) || stage.limit != policy::Limit::none ? 2 : 3;
  };
  const auto worst = std::ranges::max_element(stages, {}, weight);
  return worst == stages.end() || !is_cut_short(*worst) ? nullptr : &*worst;
}

// As much of their work as merges.
std::string merge_unfinished(clone::Repository& repository, std::string commit,
                             const std::vector<records::Stage>& stages) {
  for (const records::Stage& stage : stages) {
    const clone::Merge both =
        repository.merge(commit, stage.commit, "Merge the unfinished stage " + stage.name);
    if (!both.commit.empty() && repository.tree_of(both.commit) != repository.tree_of(commit))
      commit = both.commit;
  }
  return commit;
}

}  // namespace

std::vector<records::Stage> Engine::run_stages(const std::vector<StageOrder>& orders) {
  const auto perform = [&] {
    enforce_caps();
    sync();
    const auto began = Clock::now();
    const auto [ran, signal] = parts_.stages(orders, [this] {
      parts_.heed();
      return StageAllowance{.iterations = settings().loop.max_iterations - iteration_,
                            .time = time_left(),
                            .note = std::exchange(parts_.note, "")};
    });
    const auto took = std::chrono::round<policy::Duration>(Clock::now() - began);
    log(records::Waited{static_cast<std::uint64_t>(took.count()), true});
    const records::Stage* halted = decisive_halt(ran.stages);
    if (halted == nullptr && !signal) return ran;

    // As no effect, so that a resumed run goes on with the stages.
    log(ran);
    if (const std::string all = merge_unfinished(repository(), work().commit(), ran.stages);
        all != work().commit())
      end_on(all, "the result shows the unfinished stages' work");
    if (signal) throw base::Interrupted(*signal);
    throw policy::Halt(halted->halt_reason,
                       "in the stage " + halted->name + " (run " + halted->run_id + "), " + halted->message,
                       halted->limit);
  };
  std::vector<records::Stage> stages = effect(perform).stages;
  if (!effects_.replayed()) parts_.after_stages();
  return stages;
}

void Engine::add_iterations(int count) {
  if (count == 0) return;
  record_effect(records::Iteration{iteration_ + count});
  iteration_ += count;
}

}  // namespace bulkhead::runner
