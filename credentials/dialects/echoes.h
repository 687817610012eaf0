#pragma once

#include <set>
#include <string>

#include "base/json_fwd.h"
#include "base/text.h"

namespace bulkhead::credentials {

// The same for blocks that differ only in the order of their members, in null ones, or in a cache marker.
std::string fingerprint(const base::Json& block);

// The blocks of unknown types that the provider has sent in this run. An agent has to send them back, and
// as long as they are unchanged, they ask for nothing that the provider did not choose itself.
class Echoes {
 public:
  void add(const base::Strings& fingerprints);
  bool has(const base::Json& block) const;

 private:
  // When the newer set is full it replaces the older, which bounds the memory.
  std::set<std::string> newer_;
  std::set<std::string> older_;
};

}  // namespace bulkhead::credentials
