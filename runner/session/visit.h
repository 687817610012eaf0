#pragma once

#include "runner/engine/engine.h"
#include "runner/record/status.h"

namespace bulkhead::runner {

// One command on a copy of a run's work.
struct Visit {
  const RunStatus& run;
  clone::Repository& repository;  // has the commit; it is only read
  std::string commit;
  StepRequest request;  // with its attendant
  EventVisitor event;
};

// In an exec zone with the run's settings, after its set-up. Nothing of the run changes.
zones::StepResult visit_run(const Visit& visit);

}  // namespace bulkhead::runner
