#pragma once

#include <optional>

#include "runner/checks/check.h"
#include "runner/checks/experiments.h"
#include "runner/checks/probe.h"
#include "runner/checks/stability.h"

namespace bulkhead::runner {

class Scrutiny;

// The id of a review item that no work of the agent's can mend.
inline constexpr const char* kFlakeBoundUnmet = "flake_bound_unmet";

// The check and the guards around it, which alone decide whether a run has succeeded.
class Oracle {
 public:
  // Takes the baseline in `where`, and halts if no loop could start from it. A check that is `a_task` may
  // call a program that the task has yet to write.
  Oracle(Engine& engine, policy::CheckSettings settings, Workspace& where, bool a_task = false);

  const Check& check() const { return check_; }
  const Verdict& baseline() const { return baseline_; }
  // Whether some commit is known at which the check is green.
  bool known_feasible() const { return known_feasible_; }

  // Guards, then the check. Halts when a guard is broken, even though the check is green. A failure that is
  // new and alone is tried again.
  Verdict judge(Workspace& where);
  // The same for work that is said to be finished, which `examine` will most likely be asked about next.
  Verdict judge_finished(Workspace& where);
  // The same with the quicker, targeted command, if there is one. Green here proves nothing.
  std::optional<Verdict> judge_targeted(Workspace& where);
  // For a red verdict that is about to cost the agent its work. Runs the check again, unless that has been
  // done, and gives the verdict that counts. A test that failed at the baseline gains nothing by it.
  Verdict second_opinion(Workspace& where, Verdict red);
  // Whether the check's failures may be chance at all.
  bool may_be_chance(const Verdict& red) const;

  // Confirms a green commit on a clean checkout, and finds out how it came to be green. Halts when a guard
  // that the operator named is broken.
  records::Examination examine(const std::string& commit);
  // For a resumed run, on a host that may have changed: halts unless the guards and the probe still hold.
  void revalidate(const std::string& commit);

 private:
  // The failures that have been seen on one set of files.
  struct Failures {
    std::string tree;
    bool any = false;
    Identities tests;
  };

  // The part of an examination that `judge_finished` has done or begun.
  struct HeadStart {
    std::unique_ptr<Workspace> checkout;
    Verdict clean;
    std::optional<Experiments::Bait> bait;
    std::unique_ptr<Workspace> trapped;  // where the check already runs with the bait
  };

  void probe(const std::string& commit);
  bool guard_tree(Workspace& where);
  void guard_count(const Verdict& green) const;
  Verdict guarded_check(const Check& check, Workspace& where, records::CheckKind kind);
  Verdict observe(const Check& check, Workspace& where, records::CheckKind kind);
  records::Verdict record_of(const Verdict& verdict, const Check& check, records::CheckKind kind) const;
  void watch_stability(const Check& check, Workspace& where, const Verdict& verdict);
  std::optional<Identities> collected(Workspace& where);
  void note_failure(const std::string& commit, const Identities& tests);
  void note_flaky(const Identities& tests);

  // In head_start.cpp.
  void lay_trap(HeadStart& start);
  // Gives one whose `clean` is green if that confirms the commit.
  HeadStart take_head_start(const std::string& commit, records::Examination& findings);
  bool spring_trap(HeadStart& start);

  // In examination.cpp.
  records::Examination examine_afresh(const std::string& commit);
  Verdict confirm(Workspace& clean, records::Examination& findings);
  bool passes_holdout(const std::string& commit, Scrutiny& scrutiny);
  void weigh_earlier_failures(const Verdict& clean, records::Examination& findings);
  void compare_with_start_of_run(const Verdict& clean, records::Examination& findings);

  Engine& engine_;
  policy::CheckSettings settings_;
  Check check_;
  StabilityMonitor monitor_;
  std::optional<Identities> baseline_collected_;
  Verdict baseline_;
  std::optional<double> baseline_coverage_;
  bool known_feasible_ = false;
  std::string flake_shortfall_;
  std::optional<Verdict> watched_;  // the monitor's latest sample
  Failures failures_;               // on the files that were judged last
  Identities steady_failures_;      // that have failed twice in a row
  std::optional<records::Examination> confirmed_;
  bool clean_first_ = true;
  HeadStart head_start_;
};

}  // namespace bulkhead::runner
