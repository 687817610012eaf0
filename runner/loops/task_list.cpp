#include "runner/loops/task_list.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "policy/formats/loop_file/yaml.h"
#include "policy/formats/small_plan.h"
#include "runner/loops/iterations.h"

namespace bulkhead::runner {
namespace {

using policy::Halt;
using policy::HaltReason;
using policy::PlanTask;

std::string task_prompt(const PlanTask& task) {
  std::string text = fmt::format("Do this task of the plan, and no other: {} ({})", task.title, task.id);
  if (!task.notes.empty()) text += "\n\n- " + base::join(task.notes, "\n- ");
  return text;
}

// What measures the whole suite stays with the run's own check, if there is one.
policy::CheckSettings task_check_settings(const policy::CheckSettings& run, const PlanTask& task) {
  policy::CheckSettings own = run;
  own.command = task.check;
  own.success_status = 0;
  own.targeted_command.clear();
  if (!run.command.empty()) {
    own.expect_red = false;
    own.holdout.clear();
    own.adequacy = {};
    own.integrity = {.tests_from_baseline = run.integrity.tests_from_baseline,
                     .assertions = run.integrity.assertions,
                     .protected_files = run.integrity.protected_files,
                     .reason = run.integrity.reason};
  }
  return own;
}

class TaskList {
 public:
  explicit TaskList(Engine& engine)
      : engine_(engine),
        path_((base::Path(engine.subdir()) / engine.settings().loop.plan).lexically_normal()),
        iterations_(engine) {
    clone::Repository& repository = engine.repository();
    const auto text = repository.read(repository.base_commit(), path_, policy::kLoopFileLimit);
    if (!text)
      throw Halt(HaltReason::workspace_invalid,
                 "the commit has no plan at " + path_ + "; write one, and commit it");
    text_ = *text;
    tasks_ = policy::read_small_plan(text_, path_);
    for (const PlanTask& task : tasks_) {
      if (task.status == PlanTask::Status::completed) done_.insert(task.id);
    }
    publish();
  }

  Conclusion drive() {
    const std::vector<const PlanTask*> order = reachable_tasks();
    if (order.empty()) return nothing_to_do();
    take_baselines(order);
    for (const PlanTask* task : order) {
      if (auto end = carry_out(*task)) {
        end->message = "in task " + task->id + ", " + end->message;
        return *end;
      }
    }
    if (!unfinished().empty()) return nothing_to_do();
    if (auto end = satisfy_whole()) return *end;
    return iterations_.finish(reached_, feasible_);
  }

 private:
  // In the plan's order, as far as their dependencies let them.
  std::vector<const PlanTask*> reachable_tasks() const {
    std::vector<const PlanTask*> order;
    Identities met = done_;
    const auto is_ready = [&](const PlanTask& task) {
      return task.status == PlanTask::Status::open && !met.contains(task.id) &&
             std::ranges::all_of(task.dependencies, [&](const auto& id) { return met.contains(id); });
    };
    for (auto next = std::ranges::find_if(tasks_, is_ready); next != tasks_.end();
         next = std::ranges::find_if(tasks_, is_ready)) {
      order.push_back(&*next);
      met.insert(next->id);
    }
    return order;
  }

  // All of them before the first turn, or work on one task could weaken the check of the next.
  void take_baselines(const std::vector<const PlanTask*>& order) {
    for (const PlanTask* task : order) {
      if (!task->check.empty()) continue;
      throw Halt(
          HaltReason::check_inadequate,
          fmt::format(
              "task {} of {} has no acceptance check of its own; give it `check:` with a shell command",
              task->id, path_));
    }
    const policy::CheckSettings& run = engine_.settings().check;
    for (const PlanTask* task : order) {
      const Oracle& oracle =
          oracles_.try_emplace(task->id, engine_, task_check_settings(run, *task), engine_.work(), true)
              .first->second;
      // A path may be to a program that the task is to write.
      if (oracle.baseline().outcome.status == kCommandNotFound &&
          task->check.find_first_of("/.") >= task->check.size() - 1) {
        throw Halt(HaltReason::check_inadequate,
                   fmt::format("the check of task {} is no command that the zone can run: it {}", task->id,
                               oracle.baseline().outcome.failure()));
      }
    }
    if (!run.command.empty()) whole_.emplace(engine_, run, engine_.work());
    if (whole_) {
      feasible_ = whole_->known_feasible();
    } else if (const auto& wanted = engine_.settings().feasibility; wanted.required || !wanted.ref.empty()) {
      throw Halt(HaltReason::workspace_invalid,
                 "a known feasible commit is tried with check.command; give one");
    }
  }

  Verdict current_verdict(Oracle& oracle) {
    return engine_.iteration() == 0 ? oracle.baseline() : oracle.judge(engine_.work());
  }

  std::optional<Conclusion> carry_out(const PlanTask& task) {
    Oracle& oracle = oracles_.at(task.id);
    auto end = iterations_.pursue({.text = task_prompt(task),
                                   .oracle = oracle,
                                   .start = current_verdict(oracle),
                                   .kept = reached_,
                                   .known_feasible = feasible_});
    if (end) return end;
    reached_.push_back(&oracle);
    done_.insert(task.id);
    record_in_plan();
    engine_.record_effect(records::Task{engine_.iteration(), task.id, task.check});
    publish();
    return std::nullopt;
  }

  std::optional<Conclusion> satisfy_whole() {
    if (!whole_) return std::nullopt;
    if (Verdict start = current_verdict(*whole_); !start.green) {
      auto end = iterations_.pursue({.text = "The plan's tasks are done. Now make the check pass.",
                                     .oracle = *whole_,
                                     .start = std::move(start),
                                     .kept = reached_,
                                     .known_feasible = feasible_});
      if (end) return end;
      record_in_plan();
    }
    reached_.push_back(&*whole_);
    return std::nullopt;
  }

  // So that a later run starts where this one ends, and from the same checks.
  void record_in_plan() {
    if (engine_.settings().paths.blocks(path_)) return;
    const std::string text = with_completed(text_, tasks_, done_);
    if (engine_.repository().read(engine_.work().commit(), path_, policy::kLoopFileLimit) == text) return;
    engine_.command(engine_.work(), {.role = "plan",
                                     .argv = {"sh", "-s"},
                                     .input = Prelude().write(path_, text).script(),
                                     .edits = true});
  }

  Identities unfinished() const {
    Identities ids;
    for (const PlanTask& task : tasks_) {
      if (!done_.contains(task.id) && task.status != PlanTask::Status::cancelled) ids.insert(task.id);
    }
    return ids;
  }

  Conclusion nothing_to_do() const {
    const Identities left = unfinished();
    return {HaltReason::no_actionable_tasks,
            left.empty() ? "the plan has no task left to do"
                         : "these tasks are blocked, or wait for one that can't be done: " + some_of(left)};
  }

  void publish() { engine_.extras()["tasks"] = {{"completed", done_}, {"unfinished", unfinished()}}; }

  Engine& engine_;
  std::string path_;
  std::string text_;
  std::vector<PlanTask> tasks_;
  Identities done_;
  std::map<std::string, Oracle> oracles_;
  std::optional<Oracle> whole_;
  std::vector<Oracle*> reached_;
  bool feasible_ = false;
  Iterations iterations_;
};

}  // namespace

Conclusion drive_task_list(Engine& engine) {
  return TaskList(engine).drive();
}

}  // namespace bulkhead::runner
