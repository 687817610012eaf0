#pragma once

#include <optional>
#include <string>

#include "runner/checks/oracle.h"

namespace bulkhead::runner {

// Follows the red verdicts of a loop, to tell one that is getting somewhere from one that is stuck.
class Progress {
 public:
  // `patience` is how many iterations may pass without progress.
  Progress(const Verdict& baseline, int patience);

  // What passed in the last accepted verdict and fails in this one.
  Identities regressions(const Verdict& verdict) const;
  void accept(const Verdict& verdict);
  // The iteration was reverted for these regressions.
  void reject(const Identities& regressions);

  std::optional<Conclusion> stuck() const;

 private:
  int patience_;
  std::optional<Identities> accepted_failures_;
  Identities regressed_before_;
  Identities regressed_again_;
  std::optional<std::size_t> fewest_failures_;
  std::uint64_t most_passing_ = 0;
  int since_fewest_ = 0;
  std::string fingerprint_;
  int repeats_ = 0;
};

}  // namespace bulkhead::runner
