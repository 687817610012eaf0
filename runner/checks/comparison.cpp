#include "runner/checks/comparison.h"

namespace bulkhead::runner {

Identities failed_tests(const Verdict& verdict) {
  return verdict.tests ? difference(verdict.tests->failing, verdict.tests->unloaded) : Identities();
}

Identities unseen_in(const Verdict& green, const Identities& tests) {
  if (!green.tests) return tests;
  return green.tests->names_passes ? difference(tests, green.tests->passing) : Identities();
}

bool only_new_failures(const Verdict& baseline, const Verdict& red) {
  if (red.green || !red.finished()) return false;
  if (baseline.green) return true;
  const Identities* before = baseline.failing();
  const Identities* now = red.failing();
  // A test whose file could not be loaded at the baseline did not pass there either.
  const bool all_had_run = !baseline.tests || baseline.tests->unloaded.empty();
  return before != nullptr && now != nullptr && all_had_run && intersection(*before, *now).empty();
}

Identities recovered(const Verdict& first, const Verdict& second) {
  const Identities* failed = first.failing();
  if (failed == nullptr || !first.finished() || !second.finished()) return {};
  if (second.green) return *failed;
  // A run that stops early may just not have reached them.
  if (second.failing() == nullptr || second.ran() < first.ran()) return {};
  return difference(*failed, *second.failing());
}

}  // namespace bulkhead::runner
