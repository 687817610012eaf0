#pragma once

#include <sys/types.h>

#include "base/channel.h"
#include "zones/native/launcher/identity.h"

namespace bulkhead::zones {

// The first zone's network namespace, and the user namespace that root's zones share, which a child makes
// while the launcher builds the root. Each later zone is made whole during the step before it.
class EarlyNamespaces {
 public:
  explicit EarlyNamespaces(const Identity& identity);

  // For the caller to reap.
  pid_t maker() const { return maker_; }
  struct Made {
    base::Fd network;  // with loopback up
    base::Fd users;
  };
  // Gives them once. Whoever gets none makes their own, and so meets and reports whatever stopped the child.
  Made take();

 private:
  base::Channel from_maker_;
  pid_t maker_;
};

}  // namespace bulkhead::zones
