#include "runner/loops/loopspec/allowances.h"

#include <algorithm>

#include <fmt/format.h>

#include "runner/loops/loopspec/effects.h"

namespace bulkhead::runner {
namespace {

std::chrono::system_clock::time_point time_of(const std::string& timestamp) {
  return base::parse_timestamp(timestamp).value_or(std::chrono::system_clock::now());
}

std::optional<std::int64_t> max_duration_ms(const Engine& engine) {
  const auto& max_duration = engine.settings().loop.max_duration;
  return max_duration ? std::optional(max_duration->count()) : std::nullopt;
}

}  // namespace

Allowances::Allowances(Engine& engine, const policy::loopspec::Caps& caps,
                       const records::LoopStarted& started)
    : engine_(engine),
      caps_(caps),
      first_max_duration_ms_(started.max_duration_ms),
      since_(time_of(started.time)) {}

// Another --max-duration, by `resume` or `steer`, is how an operator gives a run more time.
std::optional<policy::Duration> Allowances::wallclock() const {
  return first_max_duration_ms_ == max_duration_ms(engine_) ? caps_.wallclock : std::nullopt;
}

std::optional<Conclusion> Allowances::check(int completed) {
  return apply(&Allowances::reached, completed);
}

std::optional<Conclusion> Allowances::check_clock(int completed) {
  return apply(&Allowances::out_of_time, completed);
}

std::optional<policy::Duration> Allowances::time_left() const {
  if (!wallclock()) return std::nullopt;
  return *wallclock() - std::chrono::floor<policy::Duration>(std::chrono::system_clock::now() - since_);
}

std::optional<Conclusion> Allowances::apply(Test test, int completed) {
  using Action = policy::loopspec::Caps::Action;
  for (;;) {
    std::optional<Conclusion> end;
    const auto breakpoint = engine_.choose<records::CapReached>([&]() -> std::optional<records::CapReached> {
      end = (this->*test)();
      if (!end || caps_.on_exceeded != Action::breakpoint) return std::nullopt;
      return records::CapReached{end->reason, end->message, engine_.settings().loop.max_iterations};
    });
    if (!breakpoint) {
      if (end && caps_.on_exceeded == Action::exit_clean) end->exit_status = 0;
      return end;
    }
    wait_for_approval(*breakpoint, completed);
  }
}

std::optional<Conclusion> Allowances::reached() const {
  using enum policy::HaltReason;
  if (const auto cap = engine_.iteration_cap("`until` is still false", approved_iterations_))
    return Conclusion::of(*cap);
  if (auto end = out_of_time()) return end;
  if (caps_.fingerprint && repeats_ >= caps_.max_repeats && engine_.pauses())
    return Conclusion{no_progress_detected,
                      fmt::format("the fingerprint was the same {} times in a row", repeats_ + 1),
                      {},
                      policy::Limit::patience};
  return std::nullopt;
}

std::optional<Conclusion> Allowances::out_of_time() const {
  if (!wallclock() || time_left() > policy::Duration::zero()) return std::nullopt;
  return Conclusion{policy::HaltReason::budget_exceeded,
                    "the loop has used its wallclock of " + policy::format_duration(*wallclock()),
                    {},
                    policy::Limit::duration};
}

void Allowances::wait_for_approval(const records::CapReached& cap, int completed) {
  using enum policy::HaltReason;
  const auto raised = engine_.choose<records::CapRaised>([&] {
    const bool higher =
        (cap.cap == max_iterations_reached && engine_.settings().loop.max_iterations > completed) ||
        (cap.cap == budget_exceeded && !wallclock());
    return higher ? std::optional(records::CapRaised()) : std::nullopt;
  });
  if (raised) return;

  require_approval(engine_, cap.message + ". Allow as much again?");
  const records::CapRestarted approved =
      engine_.effect([] { return records::CapRestarted{base::timestamp()}; });
  if (cap.cap == max_iterations_reached) approved_iterations_ = completed + cap.max_iterations;
  if (cap.cap == budget_exceeded) since_ = time_of(approved.time);
  if (cap.cap == no_progress_detected) repeats_ = 0;
}

void Allowances::note_progress(const policy::loopspec::Scope& scope) {
  if (!caps_.fingerprint) return;
  std::string fingerprint = caps_.fingerprint->evaluate(scope).text();
  repeats_ = fingerprint == fingerprint_ ? repeats_ + 1 : 0;
  fingerprint_ = std::move(fingerprint);
}

Conclusion Allowances::conclude(const policy::Halt& halt) const {
  using Action = policy::loopspec::Caps::Action;
  Conclusion end = Conclusion::of(halt);
  if (halt.limit() != policy::Limit::spend || !(caps_.usd || caps_.tokens)) return end;
  if (caps_.on_exceeded == Action::exit_clean) end.exit_status = 0;
  if (caps_.on_exceeded == Action::breakpoint) {
    // More money takes a figure from the operator, which a gate's yes does not give.
    end = {policy::HaltReason::human_required, halt.what(), {}, policy::Limit::spend};
  }
  return end;
}

}  // namespace bulkhead::runner
