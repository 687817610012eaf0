#pragma once

#include <optional>
#include <string>

#include "runner/loops/history.h"
#include "runner/loops/loopflow/trace.h"
#include "runner/loops/loopflow/turns.h"

namespace bulkhead::runner::loopflow {

// One loop or stage, from its first attempt to its end. It is satisfied only when every predicate holds,
// every person who must has agreed, and no hook has failed.
class Attempts {
 public:
  Attempts(Run& run, const Loop& loop, const Place& place, Branch& branch, CommandChecks& checks,
           const std::string& upstream);

  Ending run();
  // Whether a person has said that its work may not be pushed.
  bool refused_push() const { return permissions_.withholds("push"); }
  // Whether a person must be asked about pushes and has not been, as the loop never acted.
  bool push_unasked() const;

 private:
  using Rule = policy::loopflow::Rule;
  // Nothing while the loop goes on.
  using Next = std::optional<Ending>;

  Next cycle();
  void plan();
  void act();
  void settle_permissions();
  bool observe();
  Observation review(const policy::loopflow::SkillReview& review);
  void recall_actions(int first_attempt);
  Next hooks(std::string_view at);

  Next decide();
  bool goes_on_after(const Rule* rule, const Next& stopped) const;
  const Rule* rule_on(std::string_view event) const;
  Next follow(const Rule& rule);
  void finishing_passes();
  bool green_counts();
  bool people_agree();
  Ending conclude(Ending ending);
  void remember(const Ending& ending);
  Ending ending(policy::HaltReason reason, const std::string& why) const;

  Run& run_;
  const Loop& loop_;
  const Place& place_;
  Branch& branch_;
  Workspace& tree_;
  CommandChecks& checks_;
  Turns turns_;
  Trace trace_{run_, loop_, turns_};
  Briefing known_;
  History history_;
  base::Strings changed_;  // by the latest act
  const std::string first_commit_;
  Permissions permissions_;
  bool permissions_settled_ = false;
  bool plan_approved_ = false;
  int attempt_ = 0;
  // These are of the present attempt.
  Next blocked_;
  bool more_to_do_ = false;              // by the agent's own word
  std::optional<std::string> green_at_;  // the commit at which all the predicates held
};

}  // namespace bulkhead::runner::loopflow
