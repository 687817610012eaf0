#pragma once

#include <string>

#include "policy/units.h"
#include "runner/record/store.h"

namespace bulkhead::runner {

// What `gc` may remove.
struct Sweep {
  std::string id;  // only this run, however new it is
  policy::Duration older_than = std::chrono::days(7);
  bool unpromoted = false;
  bool receipts = false;
  bool dry_run = false;
};

// Frees what it may of one run. Returns what became of it, or nothing when that is not worth saying.
std::string sweep_run(const RunDir& run, const Sweep& sweep);

// Removes the folders of races that have no attempt left.
void sweep_races();

}  // namespace bulkhead::runner
