#pragma once

#include "base/chained_log.h"
#include "runner/record/run_state.h"
#include "runner/record/store.h"

// A run as it is now, for whoever is not driving it. Two caches spare reading its whole journal. Either is
// rebuilt from the journal when it is missing or damaged.
namespace bulkhead::runner {

enum class Phase { halted, queued, running, crashed };

struct RunStatus : RunState {
  RunDir run;
  Phase phase = Phase::crashed;

  bool live() const { return phase == Phase::running || phase == Phase::queued; }
  // The halt reason or, without one, the phase.
  std::string_view word() const;
  // For --json.
  base::Json to_json() const;
};

RunStatus status_of(const RunDir& run);

// Says that the run is in that state. A halt must have been signed first.
void store_summary(const RunDir& run, const RunState& state);
// Spares whoever looks at a run that has not halted the records before `position`.
void store_bookmark(const RunDir& run, const RunState& state, const base::ChainPosition& position);

}  // namespace bulkhead::runner
