#pragma once

#include <utility>

#include "policy/oversight.h"
#include "runner/record/event.h"
#include "runner/record/store.h"

namespace bulkhead::runner {

// Keeps the log and the heartbeat that a loop file names, for a monitor other than `bulkhead watch`.
class Beacon {
 public:
  explicit Beacon(policy::BeaconSettings settings) : settings_(std::move(settings)) {}

  // Returns a line for each file, which says where it is.
  base::Strings start(const RunDir& run);
  // Follows the journal.
  void take(const Event& event);

 private:
  void beat(const std::string& phase) const;

  policy::BeaconSettings settings_;
  base::Path heartbeat_;  // empty unless one is being kept
  int iteration_ = 0;
};

}  // namespace bulkhead::runner
