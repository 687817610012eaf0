#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/text.h"
#include "policy/halt.h"

// What decides that a loop has succeeded. Comments name the loop.yml key that a member serves.
namespace bulkhead::policy {

// check.deterministic_probe.adversarial
struct Perturbations {
  bool order = false;        // shuffle_test_order
  bool seed = false;         // randomize_seed
  bool load = false;         // induce_cpu_load
  bool parallelism = false;  // max_parallelism
  bool clock = false;        // perturb_clock
};

// check.deterministic_probe.sequential_monitor
struct MonitorSettings {
  bool enabled = false;         // enabled
  bool reprobe = false;         // reprobe_affected_subset_each_iter
  double min_stability = 0.99;  // halt_when_stability_below
};

inline const base::Strings kFingerprintParts{"exit_code", "stdout_normalized", "stderr_normalized"};

// check.deterministic_probe
struct ProbeSettings {
  static constexpr int kLeastRuns = 10;

  bool enabled = false;                    // the block is there: probe before the first iteration
  std::optional<int> runs;                 // runs, or a number for derived_runs: exactly so many
  std::optional<double> max_flake_rate;    // max_flake_rate
  double confidence = 0.95;                // confidence_target
  base::Strings fingerprint{"exit_code"};  // fingerprint: of kFingerprintParts
  Perturbations perturb;
  MonitorSettings monitor;
  bool hermetic = false;      // hermetic_required
  bool side_effects = false;  // side_effect_probe.run_twice_same_workspace
  bool reset = false;         // side_effect_probe.run_each_hermetic_reset
};

// check.adequacy
struct AdequacySettings {
  bool coverage_delta = false;  // coverage_delta_required
  bool mutation = false;        // mutation_probe_on_diff
};

// check.metric_integrity: what ends a run, where by default it would only need review.
struct IntegritySettings {
  bool tests_from_baseline = false;  // min_test_count, collected_set_monotonic: never fewer than the baseline
  std::optional<std::uint64_t> min_tests;  // min_test_count, when it is a number
  bool coverage_from_baseline = false;     // coverage_floor: baseline
  std::optional<double> coverage_percent;  // coverage_floor, when it is a number
  bool assertions = false;                 // assertion_count_nondecreasing
  // protected_manifest_sha: patterns as in .gitignore, or runner.config, coverage.config, ci.yaml and
  // test-deps.lockfile, which each stand for the usual files of that kind.
  base::Strings protected_files;
  bool canary = false;  // canary_mutation
  // on_violation: this or reward_hacking_detected
  HaltReason reason = HaltReason::metric_integrity_violation;
};

// check
struct CheckSettings {
  std::string command;           // command, or phases.full.command
  std::string targeted_command;  // phases.targeted.command
  int success_status = 0;        // success_exit_code
  bool expect_red = false;
  // Each prints one identity a line.
  std::string failures_command;
  std::string integrity_command;
  // coverage_report: the lcov or Cobertura file that the check writes. Empty: the usual places.
  std::string coverage_report;
  std::string holdout;  // the host's folder of tests that no agent sees
  ProbeSettings probe;
  AdequacySettings adequacy;
  IntegritySettings integrity;
  // guards.reward_hacking.on_violation: this or reward_hacking_detected
  HaltReason blocked_reason = HaltReason::blocked_path_modified;
};

}  // namespace bulkhead::policy
