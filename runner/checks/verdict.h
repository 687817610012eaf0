#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "runner/engine/engine.h"
#include "runner/scan/identities.h"
#include "runner/scan/test_report.h"

namespace bulkhead::runner {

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
  // Whether the check ran to its end, and so says something of the code.
  bool finished() const { return outcome.role != "setup" && outcome.explanation.empty(); }
  std::uint64_t ran() const { return tests ? tests->ran : 0; }
  std::uint64_t passed() const;
};

}  // namespace bulkhead::runner
