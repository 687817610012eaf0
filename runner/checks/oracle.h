#pragma once

#include <optional>
#include <set>
#include <string>

#include "runner/checks/test_report.h"
#include "runner/engine/engine.h"

namespace bulkhead::runner {

using Identities = std::set<std::string>;

// What one run of the check showed.
struct Verdict {
  bool green = false;
  Outcome outcome;
  std::optional<TestReport> tests;
  std::optional<Identities> listed_failures;  // by --failures-cmd
};

// The check and the guards around it, which alone decide whether a run has succeeded.
class Oracle {
 public:
  // Takes the baseline in `where`, and halts if no loop could start from it.
  Oracle(Engine& engine, policy::CheckSettings check, Workspace& where);

  const Verdict& baseline() const { return baseline_; }
  // Guards, then the check. Halts when a guard is broken, even though the check is green.
  Verdict judge(Workspace& where);
  // The same on a clean checkout, after set-up. Halts unless that is green.
  void confirm(const std::string& commit);

 private:
  Verdict guarded_check(Workspace& where, std::string_view kind);
  Verdict check(Workspace& where, std::string_view kind);
  std::optional<Identities> collected(Workspace& where);

  Engine& engine_;
  policy::CheckSettings check_;
  std::optional<Identities> baseline_collected_;
  Verdict baseline_;
};

// The members of `a` that `b` lacks.
Identities difference(const Identities& a, const Identities& b);
// A few of them, for a message.
std::string some_of(const Identities& identities);

}  // namespace bulkhead::runner
