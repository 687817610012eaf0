#pragma once

#include "runner/checks/check.h"

namespace bulkhead::runner {

// An agent may rightly change package.json or CMakeLists.txt, and may also switch the tests off there. What
// tells the two apart is whether the check still notices when the tests are broken on purpose. This halts if
// it no longer does, given its `green` verdict in `clean`, a checkout that is of no use afterwards. It runs
// nothing unless such a file has changed or `integrity` asks for the canary.
void guard_harness(const Check& check, Workspace& clean, const Verdict& green,
                   const policy::IntegritySettings& integrity);

}  // namespace bulkhead::runner
