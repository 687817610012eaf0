#pragma once

#include "runner/scan/yardstick/snapshot.h"

namespace bulkhead::runner {

// A file of tests with more of them added, which must fail: one for each kind of assertion that it uses most.
struct Canary {
  std::string text;  // of the whole file
  std::size_t tests = 0;
};

// Each added test has `mark`, which is lower-case letters, in its name and in what its failure prints. In a
// script that has no named tests, the failure comes just after the product has been loaded. `runner` is as in
// CheckFacts. Nothing if no way is known to add a test to such a file.
std::optional<Canary> with_canary(const std::string& path, const std::string& text, const std::string& runner,
                                  const std::string& mark);

}  // namespace bulkhead::runner
