#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runner/loops/ratchet.h"

namespace bulkhead::runner {

// Follows the red verdicts of a loop, to tell one that is getting somewhere from one that is stuck.
class Progress {
 public:
  // `patience` is how many iterations may pass without progress.
  Progress(const Verdict& start, policy::ProgressSettings settings, int patience);

  // `broken` are the regressions that are kept with it.
  void accept(const Verdict& verdict, const Identities& broken = {});
  void reject(const Setback& setback);
  // The agent has said that there is more to do. With changed files that is no stall, whatever the check
  // says.
  void announce(bool changed_files, bool green);

  void set_patience(int patience) { patience_ = patience; }
  std::optional<Conclusion> stuck() const;
  // How many of the latest iterations have brought nothing.
  int idle_iterations() const { return std::max(since_better_, repeats_); }
  // For the run's result: "trend" is improving, stalled or unknown, and "failing" has the latest counts.
  base::Json to_json() const;

 private:
  struct Record {
    std::optional<std::size_t> fewest_failures;
    std::uint64_t most_passing = 0;
  };

  std::string fingerprint(const Verdict& verdict) const;
  void follow_fingerprint(const Verdict& verdict);
  void follow_counts(const Verdict& verdict);

  policy::ProgressSettings settings_;
  int patience_;

  std::array<Record, 2> records_;  // of the full phase, and the targeted one
  std::vector<std::size_t> failing_counts_;
  int since_better_ = 0;
  bool improving_ = false;

  std::string fingerprint_;
  Identities fingerprints_;
  int repeats_ = 0;
  int returns_ = 0;  // to an earlier failure, by way of another

  Identities ever_failed_;
  Identities ever_broken_;
  std::map<std::string, int> trades_;  // how often one test was mended at the price of another
  std::optional<Conclusion> relapse_;  // in the latest iteration
};

}  // namespace bulkhead::runner
