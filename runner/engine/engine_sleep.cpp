// The engine's durable sleep, and its waits for trouble that passes by itself.

#include <algorithm>

#include <fmt/format.h>

#include "base/interrupts.h"
#include "runner/engine/engine.h"

namespace bulkhead::runner {

using std::chrono::system_clock;

void Engine::sleep(policy::Duration length) {
  const records::Sleep begun = effect([&] {
    return records::Sleep{iteration_, length.count(), base::timestamp(system_clock::now() + length)};
  });
  const auto wake = base::parse_timestamp(begun.wake).value_or(system_clock::now());
  effect([&] {
    const auto started = Clock::now();
    sleep_until(wake);
    return records::Slept{
        static_cast<std::uint64_t>(std::chrono::round<policy::Duration>(Clock::now() - started).count())};
  });
}

void Engine::sleep_until(system_clock::time_point wake) {
  if (wake - system_clock::now() > std::chrono::seconds(1)) sync();
  // By the calendar and in short stretches, since the host may be suspended meanwhile.
  for (auto now = system_clock::now(); now < wake; now = system_clock::now()) {
    enforce_time();
    const auto stretch = std::min(std::chrono::ceil<policy::Duration>(wake - now), policy::Duration(1000));
    base::readable(base::interrupt_fd(), static_cast<int>(stretch.count()));
    base::throw_if_interrupted();
    // A sign of life, for the watchdog.
    last_write_time(run().journal(), std::filesystem::file_time_type::clock::now());
  }
}

void Engine::wait(system_clock::time_point until, const std::string& why) {
  log(records::Waiting{iteration_, base::timestamp(until), why});
  finish_waiting();
}

// It may be a wait that an earlier session began.
void Engine::finish_waiting() {
  const auto waiting = parts_.journal.state().waiting;
  if (!waiting) return;
  const auto started = Clock::now();
  const auto waited = [&](bool over) {
    const auto took = std::chrono::round<policy::Duration>(Clock::now() - started);
    log(records::Waited{static_cast<std::uint64_t>(took.count()), over});
  };
  try {
    sleep_until(base::parse_timestamp(waiting->until).value_or(system_clock::now()));
  } catch (const std::runtime_error&) {
    waited(false);
    throw;
  }
  waited(true);
}

void Engine::wait_for_provider() {
  using std::chrono::minutes;
  using std::chrono::seconds;
  if (!come_back_ms_) return finish_waiting();
  const auto now = system_clock::now();
  const std::int64_t now_ms = std::chrono::floor<policy::Duration>(now.time_since_epoch()).count();
  const std::int64_t named = *std::exchange(come_back_ms_, std::nullopt);
  const policy::Duration allowed = settings().loop.max_wait - waited_;
  // A provider that keeps naming the next moment is backed off from too, though more gently.
  const int doublings = std::min(named > 0 ? waits_ / 4 : waits_, 10);
  const policy::Duration backoff = std::min<policy::Duration>({seconds(1 << doublings), minutes(5), allowed});
  const policy::Duration length = std::max(backoff, policy::Duration(named - now_ms));

  const std::string when = named > now_ms ? "asks for a pause of " + policy::format_duration(length)
                                          : "is down or is limiting this key";
  if (length > allowed || allowed.count() <= 0) {
    throw policy::Halt(policy::HaltReason::provider_unavailable,
                       fmt::format("the provider {}, which is beyond what is left of --max-wait {}; `resume` "
                                   "later, or with a longer one",
                                   when, policy::format_duration(settings().loop.max_wait)),
                       policy::Limit::wait);
  }
  if (const auto left = time_left(); left && length >= *left) {
    throw policy::Halt(policy::HaltReason::provider_unavailable,
                       fmt::format("the provider {}, and the run's --max-duration would end first; `resume` "
                                   "later, or with a longer one",
                                   when),
                       policy::Limit::duration);
  }
  ++waits_;
  waited_ += length;
  wait(now + length, "the provider " + when);
}

}  // namespace bulkhead::runner
