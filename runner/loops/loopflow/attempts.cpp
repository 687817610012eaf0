#include "runner/loops/loopflow/attempts.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "policy/formats/loopflow/sources.h"
#include "runner/agents/status_line.h"
#include "runner/context/prompt.h"
#include "runner/loops/loopflow/trajectory.h"
#include "runner/record/diff_excerpt.h"

namespace bulkhead::runner::loopflow {
namespace {

using policy::cite;
using policy::HaltReason;
using policy::loopflow::Action;

// From the baseline, so that an agent can't rewrite the skill that judges it.
std::string skill_text(const Run& run, const Place& place, const std::string& name) {
  for (const std::string& dir : {place.dir, std::string()}) {
    const std::string path = policy::loopflow::joined_path(dir, ".claude/skills/" + name + "/SKILL.md");
    if (auto text = path.starts_with("../") ? std::nullopt : run.read_baseline(path)) return std::move(*text);
  }
  return "";
}

// The policy's automatic classes alone. One that is also to be asked about is not among them.
Permissions unasked_permissions(const Loop& loop) {
  Permissions permissions{.granted = loop.allowed, .withheld = loop.asked};
  std::erase_if(permissions.granted, [&](const std::string& name) { return permissions.withholds(name); });
  return permissions;
}

bool is_rejection(const std::optional<Ending>& ending) {
  return ending && ending->reason == HaltReason::reviewer_rejected;
}

std::string one_line(std::string_view text) {
  std::string line = base::printable(ends_of(base::trim(text), 2000));
  std::ranges::replace(line, '\n', ' ');
  return line;
}

}  // namespace

Attempts::Attempts(Run& run, const Loop& loop, const Place& place, Branch& branch, CommandChecks& checks,
                   const std::string& upstream)
    : run_(run),
      loop_(loop),
      place_(place),
      branch_(branch),
      tree_(branch.tree),
      checks_(checks),
      turns_(run, loop, place, branch.tree),
      known_{.loop = loop, .upstream = upstream, .last = checks.baseline()},
      first_commit_(branch.tree.commit()) {
  if (!loop.memory_file.empty()) known_.memory = run.read(place, loop.memory_file, tree_).value_or("");
  base::Strings skills = loop.skills;
  for (const auto& review : loop.reviews) skills.push_back(review.skill);
  for (const std::string& name : skills) {
    known_.skills[name] = skill_text(run, place, name);
    if (known_.skills[name].empty())
      run.announce("skill", cite(name) + " is not in .claude/skills, so the agent gets only its name");
  }
}

Ending Attempts::run() {
  while (run_.begin_attempt(attempt_ + 1)) {
    turns_.begin_attempt(++attempt_);
    Next next = cycle();
    history_.add(attempt_, changed_, known_.summary,
                 known_.last.green ? "Its checks held." : one_line(known_.last.failure).substr(0, 200));
    known_.history = history_.text();
    if (!next) next = decide();
    trace_.after_attempt(attempt_, std::exchange(changed_, {}), known_.last);
    if (next) return conclude(std::move(*next));
  }
  return conclude(ending(HaltReason::max_iterations_reached, "is not met at its limit of attempts"));
}

bool Attempts::push_unasked() const {
  return !permissions_settled_ && unasked_permissions(loop_).withholds("push");
}

Attempts::Next Attempts::cycle() {
  blocked_.reset();
  more_to_do_ = false;
  green_at_.reset();
  if (auto failed = hooks("before-cycle")) return failed;
  for (const std::string& step : loop_.cycle) {
    if (step == "plan") plan();
    if (step == "act") act();
    if (step == "observe") observe();
    if (auto failed = hooks("after-" + step)) return failed;
    if (blocked_) return std::nullopt;
  }
  // An act may have followed the last look.
  if (!loop_.has_predicate() || (green_at_ && *green_at_ != tree_.commit())) observe();
  if (!loop_.commits_each_cycle) return std::nullopt;
  if (auto failed = hooks("on-commit")) return failed;
  run_.commit(branch_, fmt::format("{}: attempt {}\n\n{}", loop_.name, attempt_, loop_.goal));
  return std::nullopt;
}

void Attempts::plan() {
  if (loop_.plan_file.empty()) {
    known_.plan = turns_.take("plan", plan_prompt(known_)).outcome.out;
  } else if (auto written = run_.read(place_, loop_.plan_file, tree_)) {
    known_.plan = std::move(*written);
  } else {
    throw policy::Halt(HaltReason::workspace_invalid,
                       "the plan " + cite(loop_.plan_file) +
                           " is missing or ignored by git; commit it, and start a new run");
  }
  if (!loop_.human_plan || plan_approved_) return;
  const GateAnswer answer = run_.ask(tree_, fmt::format("approve the plan for {}:\n\n{}", cite(loop_.name),
                                                        ends_of(base::trim(known_.plan), kQuotedLimit)));
  plan_approved_ = answer.approved;
  known_.feedback = answer.approved ? answer.note : refusal_text(answer, "the plan");
  if (!answer.approved) blocked_ = ending(HaltReason::reviewer_rejected, "is blocked: " + known_.feedback);
}

void Attempts::act() {
  settle_permissions();
  const std::string rules = "\n## How a check is judged\n\n" + rules_of_the_verdict(run_.engine().settings());
  known_.notes = run_.engine().agent_notes();
  const Turn turn = turns_.take("act", act_prompt(known_, permissions_) + rules, permissions_);
  known_.summary = turn.outcome.out;
  known_.feedback = turn.undone.empty() ? "" : "The last attempt was undone: " + turn.undone;
  if (const std::string trouble = trouble_in(turn.outcome); !trouble.empty())
    known_.feedback += "\nThere was trouble in your last turn. " + base::printable(trouble);
  changed_ = turn.changed;
  known_.trajectory += fmt::format("Attempt {} changed: {}\n{}\n{}\n", attempt_,
                                   ends_of(base::join(turn.changed, ", "), kQuotedLimit), known_.feedback,
                                   ends_of(turn.outcome.out, kQuotedLimit));
  const AgentStatus status = status_of_turn(turn.outcome, !checks_.baseline().green);
  more_to_do_ = status != AgentStatus::done;
  if (rule_on("blocked") == nullptr) {
    if (status == AgentStatus::blocked) run_.engine().pause(agent_blocked(turn.outcome.out));
  } else if (status == AgentStatus::blocked || says_blocked(turn.outcome.out)) {
    blocked_ = ending(HaltReason::no_progress_detected, "is blocked: " + one_line(turn.outcome.out));
  }
}

void Attempts::settle_permissions() {
  if (std::exchange(permissions_settled_, true)) return;
  permissions_ = {.granted = unasked_permissions(loop_).granted};
  for (const std::string& name : loop_.asked) {
    const bool approved =
        run_.ask(tree_, fmt::format("allow {} in {}", cite(name), cite(loop_.name))).approved;
    (approved ? permissions_.granted : permissions_.withheld).push_back(name);
  }
}

bool Attempts::observe() {
  Observation seen = checks_.observe(tree_);
  for (const auto& wanted : loop_.reviews) {
    if (seen.green) seen = review(wanted);
  }
  const bool green = seen.green && loop_.can_succeed();
  green_at_ = green ? std::optional(tree_.commit()) : std::nullopt;
  known_.last = std::move(seen);
  return green;
}

// A strict majority must approve, and the polling ends once it is decided.
Observation Attempts::review(const policy::loopflow::SkillReview& review) {
  constexpr std::size_t kDiffShown = 64 << 10;
  const std::string diff =
      ends_of_diff(run_.engine().repository(), first_commit_, tree_.commit(), kDiffShown);
  const int needed = (review.judges / 2) + 1;
  int approvals = 0;
  int asked = 0;
  std::string objections;
  std::string reply;
  for (; approvals < needed && approvals + review.judges - asked >= needed; ++asked) {
    if (review.of_trajectory) recall_actions(1);
    reply = turns_.take("judge", review_prompt(known_, review, diff)).outcome.out;
    if (review_passes(reply, review)) {
      ++approvals;
    } else {
      objections += reply + "\n";
    }
  }
  run_.announce("skill", fmt::format("{}: {} of {} approve", cite(review.skill), approvals, asked));
  if (approvals == needed) return {.output = reply};
  return {.green = false,
          .failure = "the skill " + cite(review.skill) + " does not approve",
          .output = objections};
}

// For the next turn's prompt alone, so a turn that is in the journal needs none.
void Attempts::recall_actions(int first_attempt) {
  run_.engine().aside([&] {
    const auto& turns = turns_.taken();
    const auto first = std::ranges::lower_bound(turns, first_attempt, {}, &TakenTurn::attempt);
    known_.actions = recorded_actions(run_.engine().run(), {first, turns.end()});
  });
}

Attempts::Next Attempts::hooks(std::string_view at) {
  Next failed;
  for (const auto& hook : loop_.hooks) {
    if (hook.at != at) continue;
    const Observation seen =
        try_command(run_.engine(), tree_, "hook", placed(hook.command, place_, run_.engine()));
    if (seen.green || failed) continue;
    failed =
        ending(HaltReason::invariant_failed, fmt::format("is blocked by its {} hook: {}", at, seen.failure));
    failed->output = seen.output;
  }
  return failed;
}

Attempts::Next Attempts::decide() {
  const Rule* tired = rule_on("attempts");
  if (green_at_ && !blocked_ && more_to_do_) return tired == nullptr ? std::nullopt : follow(*tired);
  if (green_at_ && !blocked_) {
    const Rule* passing = rule_on("pass");
    const Rule* met = rule_on("met");
    Next stopped = passing == nullptr ? std::nullopt : follow(*passing);
    if (is_rejection(stopped)) return stopped;
    if (met == nullptr && goes_on_after(passing, stopped)) return std::nullopt;
    finishing_passes();
    if (!green_counts()) return std::nullopt;
    if (people_agree()) {
      stopped = met == nullptr ? std::nullopt : follow(*met);
      if (is_rejection(stopped) || goes_on_after(met, stopped)) return stopped;
      return ending(HaltReason::success_condition_met, "is met");
    }
  }
  for (const Rule* rule : {blocked_ ? rule_on("blocked") : nullptr, tired, rule_on("fail")}) {
    if (rule != nullptr) return follow(*rule);
  }
  return blocked_;
}

// A rule on passing that does not say `stop` asks for another attempt, while the loop has any.
bool Attempts::goes_on_after(const Rule* rule, const Next& stopped) const {
  const Rule* tired = rule_on("attempts");
  return rule != nullptr && !stopped && (tired == nullptr || !tired->stops());
}

// Of the rules on attempts, the highest threshold that has been passed wins, so that none is starved.
const Attempts::Rule* Attempts::rule_on(std::string_view event) const {
  const Rule* chosen = nullptr;
  for (const Rule& rule : loop_.rules) {
    if (rule.on == event && attempt_ > rule.threshold &&
        (chosen == nullptr || rule.threshold > chosen->threshold))
      chosen = &rule;
  }
  return chosen;
}

// To stop is to give up, unless the caller knows that the goal is met.
Attempts::Next Attempts::follow(const Rule& rule) {
  const std::string state = blocked_ ? blocked_->message : known_.last.failure;
  for (const Action& action : rule.actions) {
    if (action.kind == Action::Kind::stop) {
      if (!action.text.empty()) run_.announce("warning", action.text);
      return ending(blocked_ ? blocked_->reason : HaltReason::no_progress_detected,
                    fmt::format("is given up at attempt {}{}{}", attempt_,
                                action.text.empty() ? "" : ": " + action.text,
                                state.empty() ? "" : " (" + state + ")"));
    }
    if (action.kind == Action::Kind::reflect) {
      recall_actions(attempt_);
      known_.reflection =
          ends_of(turns_.take("reflect", reflect_prompt(known_, action.text)).outcome.out, kQuotedLimit);
      continue;
    }
    const GateAnswer answer =
        run_.ask(tree_, fmt::format("{} asks for you{}; approve, with a note for the agent, to go on",
                                    cite(loop_.name), state.empty() ? "" : " (" + state + ")"));
    if (!answer.approved)
      return ending(HaltReason::reviewer_rejected, "is given up: " + refusal_text(answer, "going on"));
    if (!answer.note.empty()) known_.feedback += "\n" + answer.reviewer + " says: " + answer.note;
  }
  return std::nullopt;
}

void Attempts::finishing_passes() {
  const Permissions permissions = unasked_permissions(loop_);
  for (const std::string& pass : loop_.also) {
    const std::string before = tree_.commit();
    const Observation green = known_.last;
    turns_.take("also", finishing_prompt(known_, permissions, pass), permissions);
    if (tree_.commit() == before || observe()) continue;
    run_.engine().revert(tree_, before, "after the pass " + cite(pass) + ", " + known_.last.failure);
    run_.record()["passes_undone"].push_back(pass);
    known_.last = green;
  }
}

// False if the agent is to hear why not, and try again. What it does not mend is settled at the end of the
// run.
bool Attempts::green_counts() {
  Assessor& assessor = run_.assessor();
  const Assessor::Assessment assessment = assessor.assess(checks_.oracles(), tree_.commit());
  const Rule* tired = rule_on("attempts");
  const bool may_go_on = std::ranges::count(loop_.cycle, "act") > 0 &&
                         attempt_ < policy::loopflow::kAttemptsPerLoop &&
                         (tired == nullptr || !tired->stops());
  const auto objection =
      assessor.objection(assessment, [&] { return !may_go_on || run_.engine().iteration_cap(""); });
  if (!objection && assessment.failure && may_go_on) {
    // Here, where `resume` can give the agent another attempt.
    const Conclusion end = assessor.conclude(assessment, "");
    throw policy::Halt(end.reason, end.message, end.limit);
  }
  if (objection) known_.last = {.green = false, .failure = *objection, .output = assessment.printed};
  return !objection;
}

// They are asked last, so that what they agree to is what the loop leaves.
bool Attempts::people_agree() {
  base::Strings questions;
  for (const std::string& what : loop_.confirmations) questions.push_back("confirm: " + what);
  if (loop_.human_review) {
    const std::string said = known_.summary.empty() ? "" : "\n\n" + ends_of(base::trim(known_.summary), 4000);
    questions.push_back(
        fmt::format("review {} before it stops; its goal is: {}{}", cite(loop_.name), loop_.goal, said));
  }
  return std::ranges::all_of(questions, [&](const std::string& question) {
    const GateAnswer answer = run_.ask(tree_, question);
    if (!answer.approved) known_.last = {.green = false, .failure = refusal_text(answer, cite(question))};
    return answer.approved;
  });
}

Ending Attempts::conclude(Ending ending) {
  // The result of a satisfied loop is committed, whatever the cadence.
  if (ending.satisfied()) ending = hooks("on-commit").value_or(ending);
  if (Next failed = hooks("on-stop"); failed && ending.satisfied()) ending = std::move(*failed);
  if (!loop_.memory_file.empty()) remember(ending);
  run_.announce(ending.satisfied() ? "met" : "not met", ending.message);
  base::Json entry{{"name", loop_.name}, {"outcome", policy::name(ending.reason)}, {"attempts", attempt_}};
  trace_.at_stop(attempt_, entry);
  run_.record()["loops"].push_back(std::move(entry));
  return ending;
}

// Written from within a zone like any other change, so that no link can lead it out of the tree. Nor may
// one lead it into another file, which judges and people have already passed.
void Attempts::remember(const Ending& ending) {
  std::string entry =
      fmt::format("## {}: {}\n- goal: {}\n- outcome: {}\n- attempts: {}\n", base::timestamp().substr(0, 10),
                  ending.satisfied() ? "done" : policy::name(ending.reason), one_line(loop_.goal),
                  one_line(ending.message), attempt_);
  if (!base::trim(known_.reflection).empty()) entry += "- lesson: " + one_line(known_.reflection) + "\n";
  const base::Path file = base::Path(zones::kWorkDir) / place_.dir / loop_.memory_file;
  // A memory that was beside the loop file, and not in the tree, starts the one in the tree.
  constexpr const char* kAppend =
      R"([ ! -L "$1" ] || { echo "is a symbolic link" >&2; exit 1; }; )"
      R"(mkdir -p "${1%/*}" && { [ -e "$1" ] || cat >"$1"; } && { [ ! -s "$1" ] || echo; } >>"$1" && )"
      R"(printf %s "$2" >>"$1")";
  const StepRequest request{.role = "memory",
                            .argv = {"sh", "-c", kAppend, "sh", file, entry},
                            .input = known_.memory,
                            .edits = true};
  if (const Outcome written = run_.engine().command(tree_, request); !written.succeeded())
    run_.announce("warning",
                  "the memory " + cite(loop_.memory_file) + " was not written: it " + written.failure());
}

Ending Attempts::ending(HaltReason reason, const std::string& why) const {
  return {reason, "the goal of " + cite(loop_.name) + " " + why, known_.last.output};
}

}  // namespace bulkhead::runner::loopflow
