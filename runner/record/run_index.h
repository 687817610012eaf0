#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/files.h"
#include "runner/record/run_state.h"

namespace bulkhead::runner {

// What `list` shows of a run's summary.
struct ListedRun {
  std::string id;
  std::string source;
  std::string started;
  std::string halt_reason;  // empty unless it has halted
  std::uint64_t iteration = 0;
  double usd = 0;

  static ListedRun of(const RunState& state);
};

// The recorded runs as their stored summaries have them, oldest first; given a `source`, that repository's
// alone. Where there are many, a cache spares reading the summaries that have not changed.
std::vector<ListedRun> list_runs(const base::Path& source = {});

}  // namespace bulkhead::runner
