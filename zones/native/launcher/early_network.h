#pragma once

#include <sys/types.h>

#include "base/channel.h"

namespace bulkhead::zones {

// The first zone's network namespace, which a child makes while the launcher builds the root. Each later
// zone is made whole during the step before it.
class EarlyNetwork {
 public:
  EarlyNetwork();

  // For the caller to reap.
  pid_t maker() const { return maker_; }
  // Gives the namespace once, with loopback up. When empty, the zone makes its own, and so meets and
  // reports whatever stopped the child.
  base::Fd take();

 private:
  base::Channel from_maker_;
  pid_t maker_;
};

}  // namespace bulkhead::zones
