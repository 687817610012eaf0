#pragma once

#include <vector>

#include "zones/native/launcher/identity.h"
#include "zones/view/entry.h"

namespace bulkhead::zones {

// The read-only root that all of a run's zones start from, while it is being built.
class NewRoot {
 public:
  // Moves the calling process into a mount namespace of its own.
  NewRoot();

  void add(const std::vector<Entry>& entries, Identity& identity) const;
  // Leaves nothing but this root in that namespace. Returns the one before, which still has the host's paths.
  base::Fd enter() &&;

 private:
  base::Fd host_;
  base::Fd root_;
};

// Where that root keeps the text of an Entry::Kind::proc, until a zone's own /run hides it.
std::string place_of_proc_text(const Entry& entry);

}  // namespace bulkhead::zones
