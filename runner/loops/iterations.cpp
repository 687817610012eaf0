#include "runner/loops/iterations.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace bulkhead::runner {

using policy::HaltReason;

struct Iterations::Pursuit {
  const Goal& goal;
  Verdict last;  // of the work as it stands
  Ratchet ratchet;
  Progress progress;
  std::string setback;
};

std::optional<Conclusion> Iterations::pursue(const Goal& goal) {
  const policy::RunSettings& settings = engine_.settings();
  Workspace& work = engine_.work();
  Pursuit pursuit{.goal = goal,
                  .last = goal.start,
                  .ratchet = {settings.acceptance, goal.start},
                  .progress = {goal.start, settings.progress, settings.loop.no_progress_k}};
  require_named_failures(goal.start);

  for (;;) {
    try {
      if (const auto cap = engine_.iteration_cap("the check is still red")) throw policy::Halt(*cap);
      if (const auto stuck = pursuit.progress.stuck()) engine_.pause({stuck->reason, stuck->message});
    } catch (const policy::Halt& halt) {
      return give_up(pursuit, Conclusion::of(halt));
    }
    engine_.begin_iteration();
    const std::string before = work.commit();
    take_turn(pursuit);
    Verdict verdict = judge_turn(pursuit);

    if (const auto setback = objection(pursuit, verdict)) {
      const std::string& commit = setback->back_to.empty() ? before : setback->back_to;
      engine_.revert(work, commit, pursuit.setback = setback->why);
      pursuit.progress.reject(*setback);
      if (commit != before) pursuit.last = pursuit.ratchet.go_back_to(commit);
    } else if (verdict.green) {
      engine_.extras().erase("progress");
      return std::nullopt;
    } else {
      require_named_failures(verdict);
      pursuit.setback.clear();
      pursuit.progress.accept(verdict, regressions(pursuit.ratchet.reference(), verdict));
      pursuit.ratchet.accept(verdict);
      pursuit.last = std::move(verdict);
    }
    publish(pursuit);
    engine_.enforce_caps();
  }
}

Conclusion Iterations::succeed(const std::vector<Oracle*>& oracles) {
  for (Oracle* oracle : oracles) oracle->confirm(engine_.work().commit());
  return {HaltReason::success_condition_met, "the check is green, and so is a clean checkout"};
}

void Iterations::take_turn(Pursuit& pursuit) {
  const policy::RunSettings& settings = engine_.settings();
  Workspace& work = engine_.work();
  const std::string before = work.commit();
  std::string prompt;
  engine_.revalidate([&] { pursuit.goal.oracle.revalidate(before); });
  engine_.aside([&] {
    const int widenings = pursuit.progress.idle_iterations() / std::max(settings.context.widen_after, 1);
    const Page page =
        prompts_.write({.goal = pursuit.goal.text,
                        .check_command = pursuit.goal.oracle.check().command(),
                        .last = LastCheck{pursuit.last.green, pursuit.last.outcome, pursuit.last.failing()},
                        .setback = pursuit.setback,
                        .changed = changed_,
                        .tiers = 1 + static_cast<std::size_t>(widenings)});
    engine_.log(records::Context{engine_.iteration(), page.tokens(), page.manifest()});
    prompt = page.text();
  });
  try {
    engine_.agent(work, {.call = {.prompt = prompt}, .checked = true});
  } catch (const policy::Halt& halt) {
    if (halt.reason() != HaltReason::blocked_path_modified) throw;
    throw policy::Halt(settings.check.blocked_reason, halt.what());
  }
  if (work.commit() == before) return;
  changed_.clear();
  for (auto& change : engine_.repository().changes(before, work.commit()))
    changed_.push_back(std::move(change.path));
}

// The full check has the last word, both on success and on giving up.
Verdict Iterations::judge_turn(const Pursuit& pursuit) {
  Oracle& oracle = pursuit.goal.oracle;
  const auto targeted = oracle.judge_targeted(engine_.work());
  if (!targeted || targeted->green) return oracle.judge(engine_.work());
  const auto phase = engine_.choose<records::Phase>([&] {
    Progress ahead = pursuit.progress;
    ahead.accept(*targeted);
    return records::Phase{.full = ahead.stuck() || engine_.iteration_cap("")};
  });
  return phase && phase->full ? oracle.judge(engine_.work()) : *targeted;
}

std::optional<Setback> Iterations::objection(const Pursuit& pursuit, const Verdict& verdict) {
  if (auto setback = pursuit.ratchet.objection(verdict)) return setback;
  for (Oracle* earlier : pursuit.goal.kept) {
    if (earlier->judge(engine_.work()).green) continue;
    const std::string name = "`" + earlier->check().command() + "`";
    return Setback{.why = "It broke the check of a finished task, " + name + ".", .broken = {name}};
  }
  return std::nullopt;
}

void Iterations::require_named_failures(const Verdict& verdict) const {
  if (!engine_.settings().progress.reporter_required || verdict.green || verdict.outcome.role == "setup")
    return;
  if (verdict.tests || verdict.listed_failures) return;
  throw policy::Halt(
      HaltReason::check_not_deterministic,
      "progress.reporter_format_required is set, but the check's output is no known test runner's, so "
      "its failures can't be followed; have it print TAP or JUnit XML, or give --failures-cmd");
}

void Iterations::publish(const Pursuit& pursuit) {
  base::Json& progress = engine_.extras()["progress"] = pursuit.progress.to_json();
  if (const Verdict* best = pursuit.ratchet.best()) {
    progress["best"] = {{"commit", best->commit},
                        {"failing", best->failing() == nullptr ? 0 : best->failing()->size()}};
    if (best->tests) progress["best"].update({{"passed", best->passed()}, {"ran", best->ran()}});
  }
}

Conclusion Iterations::give_up(const Pursuit& pursuit, Conclusion end) {
  const policy::RunSettings& settings = engine_.settings();
  const Verdict* best = pursuit.ratchet.best();

  if (settings.acceptance.restore_best && best != nullptr && best->commit != engine_.work().commit()) {
    engine_.end_on(best->commit, "An earlier attempt was better.");
    end.message += "; the result is its best attempt, not its last";
  }
  const bool stalled = end.reason != HaltReason::max_iterations_reached || pursuit.progress.stuck();
  if (settings.feasibility.suspect && stalled && !pursuit.goal.known_feasible) {
    return {HaltReason::infeasible_suspected,
            end.message + ", and no commit is known at which the check is green"};
  }
  return end;
}

}  // namespace bulkhead::runner
