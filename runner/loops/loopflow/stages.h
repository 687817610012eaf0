#pragma once

#include <string>
#include <vector>

#include "runner/loops/loopflow/run.h"

// A parallel stage as a run of its own: what it is told, and what it hands back.
namespace bulkhead::runner::loopflow {

struct StageBrief {
  std::size_t loop = 0;  // its place among all of the program's
  std::string start;     // the commit
  std::string dir;
  std::string frozen_dir;
  std::string upstream;
  int iterations = 0;  // its share of the run's
  STORED_MEMBERS(loop, start, dir, frozen_dir, upstream, iterations)
};

struct StageAccount {
  std::string output;      // of its last check
  bool committed = false;  // whether it has commits that the git policy asked for
  bool push_refused = false;
  bool push_unasked = false;
  base::Json record;  // its additions to Run::record
  STORED_MEMBERS(output, committed, push_refused, push_unasked, record)
};

struct FinishedStage {
  std::string run_id;
  std::string commit;
  Ending ending;
  StageAccount account;
};

// Runs them all to their ends, from the run's present work, as the runs with those ids. Their gates are put
// to a person as the run's own.
std::vector<FinishedStage> run_at_once(Run& run, const std::vector<const Loop*>& stages,
                                       const base::Strings& run_ids, const Place& place,
                                       const std::string& upstream);

}  // namespace bulkhead::runner::loopflow
