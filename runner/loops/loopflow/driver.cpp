#include "runner/loops/loopflow/driver.h"

#include <map>

#include <fmt/format.h>

#include "base/crypto.h"
#include "base/system.h"
#include "policy/formats/loop_file/diagnostic.h"
#include "policy/formats/loopflow/items.h"
#include "policy/formats/loopflow/reader.h"
#include "runner/loops/loopflow/attempts.h"
#include "runner/loops/loopflow/evidence.h"
#include "runner/loops/loopflow/publish.h"
#include "runner/loops/loopflow/stages.h"

namespace bulkhead::runner::loopflow {
namespace {

using policy::cite;
using policy::HaltReason;
using policy::loopflow::File;
using policy::loopflow::Flow;
using policy::loopflow::FlowStep;
using policy::loopflow::Pipeline;

constexpr std::size_t kResultPassedOn = 4000;

// Work goes on after some failures, but the first still decides.
void keep_worst(Ending& so_far, Ending next) {
  if (so_far.satisfied()) so_far = std::move(next);
}

// What a file is run with.
struct Scope {
  Place place;
  std::string upstream;
};

class Conductor {
 public:
  Conductor(Engine& engine, const Program& program)
      : engine_(engine),
        run_(engine, program),
        main_{engine.work(), engine.work().commit()},
        evidence_(run_) {}

  Conclusion conduct() {
    const Program& program = run_.program();
    program.each_loop([&](const Loop& loop) { tool_servers(run_, loop); });
    if (!program.git.branch.empty() && !policy::loopflow::is_protected_branch(program.git.branch))
      engine_.extras()["branch"] = program.git.branch;
    if (const auto lacking = unconsented(program, engine_.settings().publish); !lacking.empty())
      run_.announce("warning", lacking);
    const Ending ending = run_file(program.files.front(), "", /*outermost=*/true);
    const Ending last = ending.satisfied() ? deliver() : ending;
    const bool at_cap = last.reason == HaltReason::max_iterations_reached;
    return {last.reason, last.message, {}, at_cap ? policy::Limit::iterations : policy::Limit::none};
  }

 private:
  Ending run_file(const File& file, const std::string& upstream, bool outermost = false) {
    const Scope scope{run_.place_of(file, main_.tree), upstream};
    std::vector<std::optional<Ending>> endings(file.definitions.size());
    for (;;) {
      Ending worst;
      for (std::size_t at = 0; at < endings.size(); ++at) {
        std::optional<Ending>& ending = endings[at];
        if (!ending || ending->reason == HaltReason::max_iterations_reached)
          ending = std::visit([&](const auto& one) { return run(one, scope); }, file.definitions[at]);
        keep_worst(worst, *ending);
      }
      if (!outermost || worst.reason != HaltReason::max_iterations_reached || !cap_was_raised()) return worst;
    }
  }

  // Whether the run has halted here before, and was resumed. What had used up its attempts then runs again.
  bool cap_was_raised() {
    return engine_
        .choose<records::CapRaised>(
            [&] { return engine_.pauses() ? std::nullopt : std::optional(records::CapRaised()); })
        .has_value();
  }

  Ending run(const Loop& loop, const Scope& scope) {
    evidence_.confirm_pending();
    CommandChecks* checks = nullptr;
    Ending ending = run_on(main_, loop, scope, checks);
    if (ending.satisfied()) evidence_.accept({checks}, main_.tree);
    return ending;
  }

  Ending run_on(Branch& branch, const Loop& loop, const Scope& scope, CommandChecks*& checks) {
    if (auto refused = run_.pass_gate(branch.tree, loop.gate)) return std::move(*refused);
    run_.announce("loop", loop.name + ": " + loop.goal);
    checks = &evidence_.checks_for(loop, scope.place, branch.tree);
    Attempts attempts(run_, loop, scope.place, branch, *checks, scope.upstream);
    Ending ending = attempts.run();
    note_terms_of_push(loop, scope, attempts.refused_push(), attempts.push_unasked());
    return ending;
  }

  void note_terms_of_push(const Loop& loop, const Scope& scope, bool refused, bool unasked) {
    push_refused_ = push_refused_ || refused;
    push_unasked_ = push_unasked_ || unasked;
    for (const auto& hook : loop.hooks) {
      if (hook.at == "on-push") push_hooks_.push_back(placed(hook.command, scope.place, engine_));
    }
  }

  Ending run(const Pipeline& pipeline, const Scope& scope) {
    Ending ending;
    for (const auto& group : pipeline.groups) {
      ending = group.size() == 1 ? run(group.front(), scope) : run_parallel(group, scope);
      if (!ending.satisfied()) break;
      end_story(main_, pipeline.name + ": " + group.front().name);
    }
    return ending;
  }

  // Each stage starts from the same commit, and sees nothing of the others until they are merged.
  Ending run_parallel(const std::vector<Loop>& stages, const Scope& scope) {
    evidence_.confirm_pending();
    const auto planned = engine_.choose<records::StagesPlanned>([&] { return plan_runs(stages.size()); });
    std::vector<CommandChecks*> all_checks;
    Ending group = planned ? run_together(stages, planned->run_ids, scope, all_checks)
                           : run_in_turn(stages, scope, all_checks);
    if (!group.satisfied()) return group;
    for (CommandChecks* checks : all_checks) {
      if (const Observation seen = checks->observe(main_.tree); !seen.green) {
        return {HaltReason::unsatisfiable_constraints,
                "each parallel stage met its goal, but once they are merged " + seen.failure, seen.output};
      }
    }
    evidence_.accept(all_checks, main_.tree);
    return group;
  }

  std::optional<records::StagesPlanned> plan_runs(std::size_t count) const {
    constexpr std::size_t kLongestStem = 48;
    if (!engine_.can_run_stages()) return std::nullopt;
    const std::string stem =
        engine_.run().id().substr(0, kLongestStem) + "." + base::to_hex(base::random_bytes(3));
    records::StagesPlanned planned;
    for (std::size_t at = 1; at <= count; ++at) planned.run_ids.push_back(fmt::format("{}.{}", stem, at));
    return planned;
  }

  Ending run_together(const std::vector<Loop>& stages, const base::Strings& run_ids, const Scope& scope,
                      std::vector<CommandChecks*>& all_checks) {
    Ending group;
    std::vector<const Loop*> admitted;
    for (const Loop& stage : stages) {
      auto refused = run_.pass_gate(main_.tree, stage.gate);
      if (refused) keep_worst(group, std::move(*refused));
      if (!refused) admitted.push_back(&stage);
    }
    if (admitted.empty()) return group;
    all_checks = take_baselines(admitted, scope);
    const auto finished = run_at_once(run_, admitted, run_ids, scope.place, scope.upstream);
    const std::string start = main_.tree.commit();
    for (std::size_t at = 0; at < finished.size(); ++at) {
      const auto& [run_id, commit, own_ending, account] = finished[at];
      note_terms_of_push(*admitted[at], scope, account.push_refused, account.push_unasked);
      Ending ending =
          own_ending.satisfied() ? merge(commit, admitted[at]->name).value_or(own_ending) : own_ending;
      if (!ending.satisfied() && commit != start)
        ending.message += "\n`diff " + run_id + "` shows that stage's work.";
      if (ending.satisfied() && account.committed) main_.committed = main_.tree.commit();
      keep_worst(group, std::move(ending));
    }
    return group;
  }

  // The run judges the merged work itself, against the commit that the stages start from. Stages often have
  // one check, the project's tests, and then it is run once for all of them.
  std::vector<CommandChecks*> take_baselines(const std::vector<const Loop*>& stages, const Scope& scope) {
    const auto same = [](const Command& one, const Command& other) {
      return one.script == other.script && one.runs == other.runs;
    };
    std::vector<CommandChecks*> all_checks;
    for (auto stage = stages.begin(); stage != stages.end(); ++stage) {
      const bool known = std::any_of(stages.begin(), stage, [&](const Loop* earlier) {
        return std::ranges::equal(earlier->commands, (*stage)->commands, same);
      });
      if (!known) all_checks.push_back(&evidence_.checks_for(**stage, scope.place, main_.tree));
    }
    return all_checks;
  }

  // For a group that an earlier release began, in whose journal the stages follow each other.
  Ending run_in_turn(const std::vector<Loop>& stages, const Scope& scope,
                     std::vector<CommandChecks*>& all_checks) {
    const std::string start = main_.tree.commit();
    Ending group;
    for (const Loop& stage : stages) {
      const auto tree = engine_.fork(start);
      tree->watch_products();
      Branch branch{*tree, start};
      Ending ending = run_apart(branch, stage, scope, all_checks.emplace_back());
      if (ending.satisfied()) {
        end_story(branch, stage.name);
        ending = merge(tree->commit(), stage.name).value_or(ending);
      }
      if (!ending.satisfied() && tree->commit() != start)
        ending.message +=
            fmt::format("\n`diff --iteration {}` shows that stage's work.", engine_.iteration());
      // The commits that its policy asked for must outlast the next squash.
      if (ending.satisfied() && branch.committed != start) main_.committed = main_.tree.commit();
      keep_worst(group, std::move(ending));
    }
    return group;
  }

  // If the run halts meanwhile, its result shows the stage's work too, where that merges.
  Ending run_apart(Branch& branch, const Loop& stage, const Scope& scope, CommandChecks*& checks) {
    try {
      return run_on(branch, stage, scope, checks);
    } catch (const std::runtime_error&) {
      const std::string& work = branch.tree.commit();
      const std::string both =
          main_.tree.commit() == branch.committed || main_.tree.commit() == work
              ? work
              : engine_.repository()
                    .merge(main_.tree.commit(), work, "Merge the unfinished stage " + stage.name)
                    .commit;
      if (!both.empty()) main_.tree.move_to(both);
      throw;
    }
  }

  std::optional<Ending> merge(const std::string& work, const std::string& name) {
    const records::Merged merged = engine_.effect([&] {
      const auto result = engine_.repository().merge(main_.tree.commit(), work, "Merge stage " + name);
      return records::Merged{name, work, result.commit, first_paths(result.conflicts)};
    });
    if (!merged.commit.empty()) {
      main_.tree.move_to(merged.commit);
      return std::nullopt;
    }
    return Ending{
        HaltReason::unsatisfiable_constraints,
        fmt::format(
            "the parallel stage {} conflicts with an earlier one in: {}. Run them one after the other.",
            cite(name), base::join(merged.conflicts, ", "))};
  }

  Ending run(const Flow& flow, const Scope& scope) {
    std::map<std::string, std::string> results;
    std::string previous;
    Ending ending;
    for (const FlowStep& step : flow.steps) {
      evidence_.confirm_pending();
      if (auto refused = run_.pass_gate(main_.tree, step.gate)) return std::move(*refused);
      const std::string upstream =
          scope.upstream + (step.from_step.empty() ? previous : results.at(step.from_step));
      ending = step.source.empty() ? run_step(step, upstream) : run_for_each(step, {scope.place, upstream});
      if (!ending.satisfied()) break;
      previous = results[step.name] = fmt::format("The step {} is done. Its last check printed:\n{}\n\n",
                                                  step.name, ends_of(ending.output, kResultPassedOn));
    }
    return ending;
  }

  Ending run_step(const FlowStep& step, const std::string& upstream) {
    Ending ending = run_file(run_.program().files.at(step.file), upstream);
    if (ending.satisfied()) end_story(main_, step.name);
    return ending;
  }

  Ending run_for_each(const FlowStep& step, const Scope& scope) {
    const auto text = run_.read(scope.place, step.source, main_.tree);
    const auto items = text ? policy::loopflow::items_of(step.source, *text) : std::nullopt;
    if (!items) {
      return {HaltReason::workspace_invalid,
              cite(step.source) + (text ? " has no list, and no `## ` sections" : " is missing") +
                  " for `for each`"};
    }
    if (items->empty()) run_.announce("warning", cite(step.source) + " has no items");
    Ending ending;
    for (std::size_t at = 0; at < items->size(); ++at) {
      const std::string which = fmt::format("{} {} of {}", step.name, at + 1, items->size());
      run_.announce("item", which);
      Ending item = run_step(step, fmt::format("{}Work on {}:\n{}\n\n", scope.upstream, which, (*items)[at]));
      const bool failed = !item.satisfied();
      item.message = which + ": " + item.message;
      const std::string question = item.message + "; approve to go on with the rest";
      keep_worst(ending, std::move(item));
      if (failed && at + 1 < items->size() && !run_.ask(main_.tree, question).approved) break;
    }
    return ending;
  }

  void end_story(Branch& branch, const std::string& name) {
    if (run_.program().git.commits_each_story) run_.commit(branch, name);
  }

  Ending deliver() {
    Workspace& result = main_.tree;
    run_.commit(main_, fmt::format("{}\n\nFrom bulkhead run {}.", run_.program().name(), engine_.run().id()));
    run_.tidy_history(main_);
    if (auto broken = evidence_.confirm_result(result)) return std::move(*broken);
    base::Strings facts{"every goal is met"};
    for (const std::string& command : evidence_.superseded(result)) {
      facts.push_back(cite(command) + " held for its own loop, but fails on the result");
      run_.record()["superseded"].push_back(command);
    }
    const policy::PublishSettings& consent = engine_.settings().publish;
    if (const auto lacking = unconsented(run_.program(), consent); !lacking.empty()) facts.push_back(lacking);
    if (consent.remote.empty()) return {.message = base::join(facts, "; ")};
    if (may_push()) {
      for (const Command& hook : push_hooks_) {
        if (const Observation seen = try_command(engine_, result, "hook", hook); !seen.green)
          return {HaltReason::invariant_failed, "the push is blocked by its hook: " + seen.failure};
      }
      facts.push_back(publish(run_, result.commit()));
    } else {
      facts.emplace_back("nothing is pushed, as that was refused");
    }
    return {.message = base::join(facts, "; ")};
  }

  bool may_push() {
    if (push_refused_) return false;
    return !push_unasked_ ||
           engine_.gate({.question = "allow `push`", .unknown_to_earlier_releases = true}).approved;
  }

  Engine& engine_;
  Run run_;
  Branch main_;
  Evidence evidence_;
  std::vector<Command> push_hooks_;
  bool push_refused_ = false;
  bool push_unasked_ = false;
};

}  // namespace

Conclusion drive(Engine& engine) {
  const Program program = policy::loopflow::load_program(engine.settings().file);
  return Conductor(engine, program).conduct();
}

}  // namespace bulkhead::runner::loopflow
