#include "runner/loops/loopflow/stages.h"

#include <algorithm>

#include "runner/loops/loopflow/attempts.h"
#include "runner/loops/loopflow/driver.h"
#include "runner/record/codec.h"
#include "runner/record/diff_excerpt.h"

namespace bulkhead::runner::loopflow {
namespace {

constexpr std::size_t kOutputHandedBack = 8000;

std::vector<const Loop*> loops_of(const Program& program) {
  std::vector<const Loop*> loops;
  program.each_loop([&](const Loop& loop) { loops.push_back(&loop); });
  return loops;
}

// Whether any was waiting.
bool answer_gates(Run& run, const std::vector<records::Stage>& stages, std::vector<StageOrder>& orders) {
  bool asked = false;
  for (std::size_t at = 0; at < stages.size(); ++at) {
    const records::Stage& stage = stages[at];
    if (stage.gate == 0) continue;
    const GateAnswer answer = run.ask_about(stage.commit, {stage.message, stage.halt_reason});
    orders[at].answer = {stage.gate, answer.approved, answer.reviewer, ::getuid(), answer.note, stage.commit};
    asked = true;
  }
  return asked;
}

FinishedStage take_stage(Run& run, const records::Stage& stage) {
  StageAccount account;
  codec::read(Field(stage.ending), account);
  for (const auto& [name, items] : account.record.items()) {
    for (const base::Json& item : items) run.record()[name].push_back(item);
  }
  return {stage.run_id, stage.commit, {stage.halt_reason, stage.message, account.output}, account};
}

}  // namespace

std::vector<FinishedStage> run_at_once(Run& run, const std::vector<const Loop*>& stages,
                                       const base::Strings& run_ids, const Place& place,
                                       const std::string& upstream) {
  Engine& engine = run.engine();
  const std::vector<const Loop*> loops = loops_of(run.program());
  std::vector<StageOrder> orders;
  for (const Loop* stage : stages) {
    const StageBrief brief{static_cast<std::size_t>(std::ranges::find(loops, stage) - loops.begin()),
                           engine.work().commit(), place.dir, place.frozen_dir, upstream};
    orders.push_back({run_ids.at(orders.size()), stage->name, codec::to_json(brief)});
    run.announce("stage", stage->name + " is run " + orders.back().run_id);
  }
  std::vector<records::Stage> halted = engine.run_stages(orders);
  while (answer_gates(run, halted, orders)) halted = engine.run_stages(orders);

  std::vector<FinishedStage> finished;
  int iterations = 0;
  for (const records::Stage& stage : halted) {
    finished.push_back(take_stage(run, stage));
    iterations += stage.iterations;
  }
  engine.add_iterations(iterations);
  return finished;
}

Conclusion drive_stage(Engine& engine, const base::Json& orders) {
  StageBrief brief;
  codec::read(Field(orders), brief);
  const Program program = policy::loopflow::load_program(engine.settings().file);
  const Loop& stage = *loops_of(program).at(brief.loop);
  const Place place{brief.dir, brief.frozen_dir};
  Run run(engine, program);
  run.limit_iterations(brief.iterations);

  Branch branch{engine.work(), brief.start};
  engine.record_effect(records::Squashed{branch.tree.commit(), brief.start});
  branch.tree.move_to(brief.start);
  branch.tree.keep_commit();
  run.announce("loop", stage.name + ": " + stage.goal);
  CommandChecks checks(engine, stage, place, branch.tree);
  Attempts attempts(run, stage, place, branch, checks, brief.upstream);
  const Ending ending = attempts.run();
  if (ending.satisfied() && program.git.commits_each_story) run.commit(branch, stage.name);

  StageAccount account{ends_of(ending.output, kOutputHandedBack), branch.committed != brief.start,
                       attempts.refused_push(), attempts.push_unasked(), base::Json::object()};
  for (const char* list : {"loops", "passes_undone"}) {
    if (run.record().contains(list)) account.record[list] = run.record()[list];
  }
  engine.extras()["stage"] = codec::to_json(account);
  return {ending.reason, ending.message};
}

}  // namespace bulkhead::runner::loopflow
