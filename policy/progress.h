#pragma once

#include <optional>
#include <string>

#include "base/text.h"

// What a loop keeps, and when it gives up. Comments name the loop.yml key that a member serves.
namespace bulkhead::policy {

// acceptance
struct AcceptanceSettings {
  bool superset = false;     // no_regression.passing_set_superset_required
  bool ratchet = false;      // ratchet.enabled
  double band = 0;           // ratchet.acceptance_band: a fraction of the best count of passing tests
  bool allow_worse = false;  // ratchet.allow_worse_escape_hatch: for one iteration in a row
  bool restore_best = true;  // best_so_far_checkpoint: a run that gives up ends on its best commit
};

inline const base::Strings kFailureIdentityParts{"test_id", "assertion_location", "message_hash"};

// progress. no_progress.halt_if_set_not_shrinking_for_iters is LoopSettings::no_progress_k.
struct ProgressSettings {
  base::Strings identity{"test_id"};        // failure_identity: of kFailureIdentityParts
  bool reporter_required = false;           // reporter_format_required
  std::optional<int> repeat_limit;          // repeat_failure_limit; without it, no_progress_k
  bool halt_on_reentry = true;              // no_progress.halt_if_passed_test_reenters
  bool halt_on_kept_reentry = false;        // that key, written out: also where the iteration is not reverted
  std::optional<int> contradictory_cycles;  // oscillation.detect_contradictory_pairs_over_cycles
};

// feasibility
struct FeasibilitySettings {
  bool required = false;  // require_known_feasible_ref
  std::string ref;        // known_feasible_ref: a commit of the source at which the check is green
  // on_unsatisfiable: infeasible_suspected. A stalled run with no such commit halts with that reason.
  bool suspect = false;
};

// state.revalidate_on_resume
struct RevalidationSettings {
  bool probe = true;      // determinism_probe, where there is one
  bool integrity = true;  // metric_integrity
};

}  // namespace bulkhead::policy
