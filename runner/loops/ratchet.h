#pragma once

#include <optional>
#include <string>

#include "runner/checks/verdict.h"

namespace bulkhead::runner {

// What passed in `before` and fails in `now`. Failures that a mended import or build has only brought to
// light are not among them.
Identities regressions(const Verdict& before, const Verdict& now);

// Why an iteration is not kept.
struct Setback {
  std::string why;      // a sentence for the agent
  std::string back_to;  // the commit to go on from; empty for the one before the iteration
  Identities broken;
  Identities mended;
};

// Decides which iterations are kept, and remembers the best of them.
class Ratchet {
 public:
  Ratchet(policy::AcceptanceSettings settings, const Verdict& start);

  std::optional<Setback> objection(const Verdict& verdict) const;
  void accept(const Verdict& verdict);
  // Follows the work back to a setback's commit, and gives the verdict on it.
  const Verdict& go_back_to(const std::string& commit);

  // The latest kept verdict that says which tests pass.
  const Verdict& reference() const { return reference_; }
  // The latest with the most passing tests or the fewest failing ones; null if none could be counted.
  const Verdict* best() const { return best_ ? &*best_ : nullptr; }

 private:
  bool falls_short(const Verdict& verdict) const;

  policy::AcceptanceSettings settings_;
  Verdict reference_;
  std::optional<Verdict> best_;
  bool fell_short_ = false;
};

}  // namespace bulkhead::runner
