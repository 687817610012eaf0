#include "runner/checks/verdict.h"

#include <algorithm>
#include <iterator>

namespace bulkhead::runner {

const Identities* Verdict::failing() const {
  if (listed_failures && !listed_failures->empty()) return &*listed_failures;
  return tests && !tests->failing.empty() ? &tests->failing : nullptr;
}

std::uint64_t Verdict::passed() const {
  return tests ? tests->ran - std::min(tests->ran, tests->failed) : 0;
}

}  // namespace bulkhead::runner
