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
  base::Strings ignored;         // those that did not reach the check's test runner
  std::string broken_dimension;  // the one that it did not withstand
  std::optional<policy::Halt> fault;

  // Why `max_flake_rate` is not met by runs that all agreed; empty if it is, or if none was asked for.
  std::string shortfall;

  records::Probe record() const;
  // What was asked for and not shown, a sentence each.
  base::Strings warnings() const;
};

// Unless the settings name a number of runs, the probe ends early once it is plain that the runs which
// `max_flake_rate` takes would last longer than `allowed`. The report then has the bound that was reached.
ProbeReport probe_check(const Check& check, const std::string& commit, const policy::ProbeSettings& settings,
                        std::optional<policy::Duration> allowed = std::nullopt);

// Halts if the check tried to reach the network.
void require_hermetic(const Verdict& verdict);

}  // namespace bulkhead::runner
