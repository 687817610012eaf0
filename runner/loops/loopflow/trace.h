#pragma once

#include <string>

#include "runner/loops/loopflow/turns.h"

namespace bulkhead::runner::loopflow {

// What a file's `observe` block asks to be told of one loop: `trace` and `meter`.
class Trace {
 public:
  Trace(Run& run, const Loop& loop, const Turns& turns) : run_(run), loop_(loop), turns_(turns) {}

  void after_attempt(int attempt, const base::Strings& changed, const Observation& seen);
  // Adds its figures to the loop's entry in the result.
  void at_stop(int attempts, base::Json& entry);

 private:
  Run& run_;
  const Loop& loop_;
  const Turns& turns_;
  bool first_pass_ = false;
};

}  // namespace bulkhead::runner::loopflow
