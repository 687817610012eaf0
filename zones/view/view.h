#pragma once

#include <vector>

#include "zones/runtime.h"
#include "zones/view/entry.h"

namespace bulkhead::zones {

// All that a run's zones see of the host.
struct View {
  std::vector<Entry> entries;
  base::Environment variables;
};

// Throws policy::UsageError or policy::Halt for a mount or variable that can't be allowed.
View plan_view(const RuntimeOptions& options);

// The files of /etc that every zone has, whatever its runtime.
std::vector<Entry> own_files(base::Owner user);
// What zones see of an entry of /etc because it holds a language's own settings. Nothing for any other.
std::vector<base::Path> language_settings(const base::Path& entry);
// The variables that every zone has, whatever its runtime.
base::Environment basic_variables();
// The operator's `--env`. Throws policy::Halt if one would carry a key or a secret.
base::Environment granted_variables(const RuntimeOptions& options);

}  // namespace bulkhead::zones
