#pragma once

#include <optional>
#include <string>

#include "runner/checks/check.h"

namespace bulkhead::runner {

// What running the check again and again on one commit showed.
struct ProbeReport {
  int runs = 0;  // undisturbed ones, up to the first that disagreed
  bool green = false;
  double confidence = 0;
  base::Strings withstood;       // perturbations
  std::string broken_dimension;  // the one that it did not withstand
  std::optional<policy::Halt> fault;

  records::Probe record() const;
};

// `enough` ends the probe once the least number of runs is done and they have taken that long, unless the
// settings name a number. The report then has the bound that was reached.
ProbeReport probe_check(const Check& check, const std::string& commit, const policy::ProbeSettings& settings,
                        std::optional<policy::Duration> enough = std::nullopt);

// Halts if the check tried to reach the network.
void require_hermetic(const Verdict& verdict);

}  // namespace bulkhead::runner
