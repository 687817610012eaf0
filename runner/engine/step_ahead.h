#pragma once

#include <future>
#include <memory>
#include <string>
#include <vector>

#include "zones/runtime.h"

namespace bulkhead::runner {

// A step that is started before its turn, beside another. It has no network, and nothing is journalled until
// its result is asked for, so a run goes the same way with it or without.
class StepAhead {
 public:
  StepAhead(std::unique_ptr<zones::Runtime> runtime, zones::Step step);
  StepAhead(const StepAhead&) = delete;
  StepAhead& operator=(const StepAhead&) = delete;
  // Ends the step, if it still runs.
  ~StepAhead();

  // Waits for it, and gives `wanted.output` all that it printed. Nothing if `wanted` is another command, or
  // it printed too much to hold: then its zone is dead, and `wanted` has yet to run.
  std::optional<zones::StepResult> finish(const zones::Step& wanted);

 private:
  void cancel() const;

  std::unique_ptr<zones::Runtime> runtime_;
  zones::Step step_;
  base::Pipe cancelled_ = base::make_pipe();
  base::AnyReadable cancel_;
  std::vector<std::pair<zones::Stream, std::string>> printed_;
  std::size_t printed_bytes_ = 0;
  std::future<zones::StepResult> result_;
};

}  // namespace bulkhead::runner
