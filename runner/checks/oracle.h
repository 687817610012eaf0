#pragma once

#include <optional>
#include <string>

#include "runner/checks/check.h"
#include "runner/checks/probe.h"
#include "runner/checks/stability.h"

namespace bulkhead::runner {

// The check and the guards around it, which alone decide whether a run has succeeded.
class Oracle {
 public:
  // Takes the baseline in `where`, and halts if no loop could start from it. A check that is `a_task` may
  // call a program that the task has yet to write.
  Oracle(Engine& engine, policy::CheckSettings settings, Workspace& where, bool a_task = false);

  const Check& check() const { return check_; }
  const Verdict& baseline() const { return baseline_; }
  // Guards, then the check. Halts when a guard is broken, even though the check is green.
  Verdict judge(Workspace& where);
  // The same with the quicker, targeted command, if there is one. Green here proves nothing.
  std::optional<Verdict> judge_targeted(Workspace& where);
  // On a clean checkout: set-up, guards, the check, and the tests of the check itself. Halts unless all pass.
  void confirm(const std::string& commit);
  // For a resumed run, on a host that may have changed: halts unless the guards and the probe still hold.
  void revalidate(const std::string& commit);

 private:
  void probe(const std::string& commit);
  bool guard_tree(Workspace& where);
  void guard_count(const Verdict& green) const;
  Verdict guarded_check(const Check& check, Workspace& where, records::CheckKind kind);
  Verdict observe(const Check& check, Workspace& where, records::CheckKind kind);
  void watch_stability(const Check& check, Workspace& where, const Verdict& verdict);
  std::optional<Identities> collected(Workspace& where);

  Engine& engine_;
  policy::CheckSettings settings_;
  Check check_;
  StabilityMonitor monitor_;
  std::optional<Identities> baseline_collected_;
  Verdict baseline_;
  std::optional<double> baseline_coverage_;
  std::optional<Verdict> watched_;  // the monitor's latest sample
};

}  // namespace bulkhead::runner
