#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "runner/checks/test_report.h"
#include "runner/engine/engine.h"

namespace bulkhead::runner {

using Identities = std::set<std::string>;

// What one run of the check showed.
struct Verdict {
  bool green = false;
  bool partial = false;  // of the targeted phase, which can't be counted against the full one
  std::string commit;
  Outcome outcome;
  std::optional<TestReport> tests;
  std::optional<Identities> listed_failures;  // by --failures-cmd

  // By --failures-cmd or else by the runner; null when neither names a failure.
  const Identities* failing() const;
  std::uint64_t ran() const { return tests ? tests->ran : 0; }
  std::uint64_t passed() const;
};

// The members of `a` that `b` lacks, and those that it shares.
Identities difference(const Identities& a, const Identities& b);
Identities intersection(const Identities& a, const Identities& b);
// A few of them, for a message.
std::string some_of(const Identities& identities);

// Times and addresses differ between two runs of the same failure; other numbers may be its substance.
std::string without_noise(std::string_view text);

}  // namespace bulkhead::runner
