#pragma once

#include "runner/checks/verdict.h"

// What two runs of one check say of each other's tests.
namespace bulkhead::runner {

// The single tests that failed, without the stand-ins for files that could not be loaded.
Identities failed_tests(const Verdict& verdict);

// Those of `tests` that a green run does not show to pass. A runner that names no passing test is taken at
// its count, which is judged apart.
Identities unseen_in(const Verdict& green, const Identities& tests);

// Whether a red run may be chance: every failure in it is of a test that did not fail at the baseline.
bool only_new_failures(const Verdict& baseline, const Verdict& red);

// The tests that failed in `first` and not in `second`, on the same files.
Identities recovered(const Verdict& first, const Verdict& second);

}  // namespace bulkhead::runner
