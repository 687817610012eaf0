#include "runner/loops/iterations.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "runner/checks/targeted.h"
#include "runner/loops/sittings.h"

namespace bulkhead::runner {

using policy::HaltReason;

struct Iterations::Pursuit {
  const Goal& goal;
  Verdict last;  // of the work as it stands
  Ratchet ratchet;
  Progress progress;
  std::string setback;
  bool first_turn = true;
};

std::optional<Conclusion> Iterations::pursue(const Goal& goal) {
  const policy::RunSettings& settings = engine_.settings();
  Workspace& work = engine_.work();
  Pursuit pursuit{.goal = goal,
                  .last = goal.start,
                  .ratchet = {settings.acceptance, goal.start},
                  .progress = {goal.start, settings.progress, settings.loop.no_progress_k}};
  require_named_failures(goal.start);

  for (;; pursuit.first_turn = false) {
    pursuit.progress.set_patience(settings.loop.no_progress_k);
    if (const auto end = reason_to_stop(pursuit)) {
      // A failure that may be chance must not be what ends the run.
      const bool doubtful =
          !pursuit.first_turn && pursuit.setback.empty() && goal.oracle.may_be_chance(pursuit.last);
      if (doubtful && goal.oracle.second_opinion(work, pursuit.last).green) break;
      return give_up(pursuit, *end);
    }
    engine_.begin_iteration();
    const std::string before = work.commit();
    take_turn(pursuit);
    const bool changed = work.commit() != before;
    const bool kept = settle_turn(pursuit, before);
    history_.add(engine_.iteration(), changed ? changed_ : base::Strings(), turn_.out,
                 kept ? answer_of(pursuit.last) : "It was undone. " + pursuit.setback);
    const AgentStatus status = status_of_turn(turn_, pursuit.last.green && !goal.oracle.baseline().green);
    if (kept && pursuit.last.green && status == AgentStatus::done) break;

    if (kept && status != AgentStatus::done) pursuit.progress.announce(changed, pursuit.last.green);
    publish(pursuit);
    if (status == AgentStatus::blocked) engine_.pause(agent_blocked(turn_.out));
    engine_.enforce_caps();
    if (settings.loop.interactive && !engine_.iteration_cap("")) engine_.pause(left_red());
  }
  engine_.extras().erase("progress");
  return std::nullopt;
}

std::optional<Conclusion> Iterations::reason_to_stop(const Pursuit& pursuit) const {
  const bool withheld = pursuit.last.green && !pursuit.first_turn;
  if (const auto cap =
          engine_.iteration_cap(withheld ? "the agent has more to do" : "the check is still red"))
    return Conclusion::of(*cap);
  auto stuck = engine_.pauses() ? pursuit.progress.stuck() : std::nullopt;
  if (stuck) stuck->limit = policy::Limit::patience;
  return stuck;
}

bool Iterations::settle_turn(Pursuit& pursuit, const std::string& before) {
  Workspace& work = engine_.work();
  Verdict verdict = judge_turn(pursuit, work.commit() != before);
  if (pursuit.ratchet.objection(verdict))
    verdict = pursuit.goal.oracle.second_opinion(work, std::move(verdict));
  if (const auto setback = objection(pursuit, verdict)) {
    const std::string& commit = setback->back_to.empty() ? before : setback->back_to;
    engine_.revert(work, commit, pursuit.setback = setback->why);
    pursuit.progress.reject(*setback);
    if (commit != before) pursuit.last = pursuit.ratchet.go_back_to(commit);
    return false;
  }
  require_named_failures(verdict);
  pursuit.setback.clear();
  if (!verdict.green) pursuit.progress.accept(verdict, regressions(pursuit.ratchet.reference(), verdict));
  pursuit.ratchet.accept(verdict);
  pursuit.last = std::move(verdict);
  return true;
}

Conclusion Iterations::finish(const std::vector<Oracle*>& oracles, bool known_feasible) {
  for (;;) {
    const auto assessment = assessor_.assess(oracles, engine_.work().commit());
    const auto objection = assessor_.objection(assessment, [&] {
      return engine_.iteration_cap("") || (engine_.settings().loop.interactive && engine_.pauses());
    });
    if (!objection) return assessor_.conclude(assessment, "the check is green, and so is a clean checkout");

    Oracle& oracle = assessment.oracle != nullptr ? *assessment.oracle : *oracles.back();
    // This green is no standard to hold the agent to: taking a shortcut back may rightly turn the check red.
    Verdict start = oracle.baseline();
    start.commit = engine_.work().commit();
    std::vector<Oracle*> others = oracles;
    std::erase(others, &oracle);
    if (auto end =
            pursue({"", oracle, std::move(start), others, known_feasible, *objection, assessment.printed}))
      return *end;
  }
}

void Iterations::take_turn(Pursuit& pursuit) {
  const policy::RunSettings& settings = engine_.settings();
  Workspace& work = engine_.work();
  const std::string before = work.commit();
  std::string prompt;
  engine_.revalidate([&] { pursuit.goal.oracle.revalidate(before); });
  engine_.aside([&] {
    if (settings.loop.interactive) {
      const Goal& goal = pursuit.goal;
      prompt = pursuit.first_turn
                   ? opening_message(engine_, goal.objection, goal.printed)
                   : opening_message(engine_, pursuit.setback, pursuit.last.outcome.transcript());
      return;
    }
    const int widenings = pursuit.progress.idle_iterations() / std::max(settings.context.widen_after, 1);
    const Goal& goal = pursuit.goal;
    const bool objected = pursuit.first_turn && !goal.objection.empty();
    const Outcome elsewhere{.out = goal.printed};
    const Page page = prompts_.write(
        {.goal = pursuit.goal.text,
         .check_command = pursuit.goal.oracle.check().command(),
         .last = objected ? LastCheck{goal.printed.empty(), elsewhere}
                          : LastCheck{pursuit.last.green, pursuit.last.outcome, pursuit.last.failing()},
         .setback = pursuit.setback,
         .objection = objected ? goal.objection : "",
         .trouble = trouble_in(turn_),
         .reply = turn_.out,
         .history = history_.text(),
         .changed = changed_,
         .tiers = 1 + static_cast<std::size_t>(widenings)});
    engine_.log(records::Context{engine_.iteration(), page.tokens(), page.manifest()});
    prompt = page.text();
  });
  try {
    turn_ = engine_.agent(work, {.call = {.prompt = prompt}, .checked = true, .may_fail = true});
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
Verdict Iterations::judge_turn(const Pursuit& pursuit, bool changed) {
  Oracle& oracle = pursuit.goal.oracle;
  const bool last_goal = pursuit.goal.text.empty() && pursuit.goal.kept.empty();
  if (changed && last_goal && engine_.settings().check.targeted_command.empty() &&
      status_of_turn(turn_, false) == AgentStatus::done)
    return oracle.judge_finished(engine_.work());
  const auto targeted = oracle.judge_targeted(engine_.work());
  if (!targeted || targeted->green) return oracle.judge(engine_.work());
  const auto phase = engine_.choose<records::Phase>([&] {
    Progress ahead = pursuit.progress;
    ahead.accept(*targeted);
    const bool unreadable = engine_.settings().progress.reporter_required && !targeted->tests;
    return records::Phase{.full = unreadable || may_be_broken(*targeted, oracle.baseline()) ||
                                  ahead.stuck() || engine_.iteration_cap("")};
  });
  return phase && phase->full ? oracle.judge(engine_.work()) : *targeted;
}

std::optional<Setback> Iterations::objection(const Pursuit& pursuit, const Verdict& verdict) {
  if (auto setback = pursuit.ratchet.objection(verdict)) return setback;
  for (Oracle* earlier : pursuit.goal.kept) {
    if (earlier->second_opinion(engine_.work(), earlier->judge(engine_.work())).green) continue;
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
    end.message += fmt::format("; the result is its best attempt, and `diff --iteration {}` shows its last",
                               engine_.iteration());
  }
  const bool stalled = end.reason != HaltReason::max_iterations_reached || pursuit.progress.stuck();
  if (settings.feasibility.suspect && stalled && !pursuit.goal.known_feasible) {
    return {HaltReason::infeasible_suspected,
            end.message + ", and no commit is known at which the check is green",
            {},
            end.limit};
  }
  return end;
}

}  // namespace bulkhead::runner
