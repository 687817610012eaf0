#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "policy/formats/loopspec/spec.h"
#include "runner/engine/engine.h"

namespace bulkhead::runner {

// Applies a spec's `caps` between iterations. The proxy holds a run to its tokens and dollars.
class Allowances {
 public:
  Allowances(Engine& engine, const policy::loopspec::Caps& caps, const records::LoopStarted& started);

  // How the run ends, if a cap ends it now. A cap that is a breakpoint starts afresh once it is approved.
  std::optional<Conclusion> check(int completed);
  // The same for the wallclock alone, after a pause.
  std::optional<Conclusion> check_clock(int completed);
  // Nothing if there is no wallclock.
  std::optional<policy::Duration> time_left() const;
  // After each iteration.
  void note_progress(const policy::loopspec::Scope& scope);
  // How the run ends after that halt, which may be one of the file's own caps.
  Conclusion conclude(const policy::Halt& halt) const;

 private:
  using Test = std::optional<Conclusion> (Allowances::*)() const;

  std::optional<Conclusion> apply(Test test, int completed);
  std::optional<policy::Duration> wallclock() const;
  std::optional<Conclusion> reached() const;
  std::optional<Conclusion> out_of_time() const;
  void wait_for_approval(const records::CapReached& cap, int completed);

  Engine& engine_;
  const policy::loopspec::Caps& caps_;
  std::optional<std::int64_t> first_max_duration_ms_;
  std::chrono::system_clock::time_point since_;
  int approved_iterations_ = 0;
  std::optional<std::string> fingerprint_;
  int repeats_ = 0;
};

}  // namespace bulkhead::runner
