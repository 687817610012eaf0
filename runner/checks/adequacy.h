#pragma once

#include <optional>

#include "runner/checks/check.h"

// Whether a green check has really tried the change.
namespace bulkhead::runner {

// Both of these read the report that `check` has written in `where`, as the latest effect.

// Nothing when no floor rests on it, or the baseline wrote no report.
std::optional<double> baseline_coverage(const Check& check, Workspace& where,
                                        const policy::CheckSettings& settings);
// Halts if coverage is below its floor, or a changed line did not run.
void guard_coverage(const Check& check, Workspace& where, const policy::CheckSettings& settings,
                    std::optional<double> baseline);

// Halts if the check stays green with every bug that is put into the changed lines.
void guard_mutants(const Check& check, Workspace& where);

// Halts for `reason` if it stays green with every test file made unreadable.
void require_broken_tests_noticed(const Check& check, const std::string& commit, policy::HaltReason reason);
// Halts if it stays green with a bug that `mutate_command` makes. The check must be green at `commit`.
void require_mutation_caught(const Check& check, const std::string& commit,
                             const std::string& mutate_command);

// For a tree in which the check has just been green: halts if coverage is required, and can't be had.
void require_coverage_report(const Check& check, Workspace& green, const policy::CheckSettings& settings);

}  // namespace bulkhead::runner
