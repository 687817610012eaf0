#pragma once

#include <string>

#include "base/text.h"

namespace bulkhead::policy {

// The operator's grants, as they were written.
struct EgressSettings {
  base::Strings allow;         // HOST[:PORT]
  base::Strings tunnel;        // HOST:PORT
  base::Strings resolve;       // NAME=ADDRESS
  base::Strings setup_allow;   // HOST[:PORT] or a registry preset
  base::Strings upstream_cas;  // absolute paths of PEM files
  base::Strings secrets;       // NAME@HOST
  std::string upstream_proxy;  // URL
};

}  // namespace bulkhead::policy
