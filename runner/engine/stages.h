#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/interrupts.h"
#include "policy/units.h"
#include "runner/record/records.h"

// Parts of a loop that run at once, each as a run of its own on a copy of this run's commits.
namespace bulkhead::runner {

struct StageOrder {
  std::string run_id;
  std::string name;
  base::Json brief;                             // for the driver in that run
  std::optional<records::GateAnswered> answer;  // for the gate that it waits at
};

// What is left to the stages together.
struct StageAllowance {
  int iterations = 0;
  std::optional<policy::Duration> time;
  std::string note;
};
// Asked before each round of turns, since `steer` may have changed the run's caps.
using StageAllowances = std::function<StageAllowance()>;

struct HaltedStages {
  records::StagesRan ran;
  std::optional<base::Interrupted> signal;  // that stopped them; it is the caller's to throw
};

// Starts or resumes each stage that has not ended, and returns once all have halted. Their commits are then
// in this run's repository.
using StageRunner = std::function<HaltedStages(const std::vector<StageOrder>&, const StageAllowances&)>;

}  // namespace bulkhead::runner
