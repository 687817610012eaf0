#pragma once

#include <string>

#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "zones/runtime.h"

namespace bulkhead::runner {

// The certificates in the operator's --upstream-ca files, as PEM, and nothing else that those hold. Throws
// policy::UsageError for a file that has none.
std::string read_extra_authorities(const base::Strings& files);
// This host's roots, as PEM; empty if it has none.
std::string read_system_authorities();

// The files through which a zone's programs trust the run's authority, besides the usual ones.
class TrustFolder {
 public:
  // Replaces `folder`, and removes it again in the end. Both lists are PEM.
  TrustFolder(base::Path folder, const std::string& system, const std::string& added);
  TrustFolder(const TrustFolder&) = delete;
  ~TrustFolder();

  // Adds the mount, and the variables that point at it.
  void show_to(zones::Step& step) const;

 private:
  base::Path folder_;
};

}  // namespace bulkhead::runner
