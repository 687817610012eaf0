#pragma once

#include <functional>
#include <vector>

#include "zones/runtime.h"
#include "zones/view/entry.h"
#include "zones/view/system_files.h"

namespace bulkhead::zones {

// All that a run's zones see of the host.
struct View {
  std::vector<Entry> entries;
  base::Environment variables;
};

// Throws policy::UsageError or policy::Halt for a mount or variable that can't be allowed. Finding the
// toolchains takes a while, so `begin` may take the system's entries first; the result then has the rest.
View plan_view(const RuntimeOptions& options,
               const std::function<void(const std::vector<Entry>&)>& begin = {});

// Programs look for a cache beneath $HOME, so a mount from the operator's home is there in a zone's too.
std::vector<HomeLink> links_for_mounts(const base::Strings& mounts);
// The variables that every zone has, whatever its runtime.
base::Environment basic_variables();
// The operator's `--env`. Throws policy::Halt if one would carry a key or a secret.
base::Environment granted_variables(const RuntimeOptions& options);

}  // namespace bulkhead::zones
