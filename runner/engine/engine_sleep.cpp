// The engine's durable sleep.

#include <algorithm>

#include "base/interrupts.h"
#include "runner/engine/engine.h"

namespace bulkhead::runner {

void Engine::sleep(policy::Duration length) {
  using std::chrono::system_clock;
  const base::Json begun = effect("sleep", [&] {
    return base::Json{{"iteration", iteration_},
                      {"length_ms", length.count()},
                      {"wake", base::timestamp(system_clock::now() + length)}};
  });
  const auto wake = base::parse_timestamp(begun["wake"]).value_or(system_clock::now());
  effect("slept", [&] {
    const auto started = Clock::now();
    if (length > std::chrono::seconds(1)) sync();
    // By the calendar and in short stretches, since the host may be suspended meanwhile.
    for (auto now = system_clock::now(); now < wake; now = system_clock::now()) {
      if (const auto left = time_left(); left && left->count() <= 0) enforce_caps();
      const auto stretch = std::min(std::chrono::ceil<policy::Duration>(wake - now), policy::Duration(1000));
      base::readable(base::interrupt_fd(), static_cast<int>(stretch.count()));
      base::throw_if_interrupted();
      // A sign of life, for the watchdog.
      last_write_time(run().journal(), std::filesystem::file_time_type::clock::now());
    }
    return base::Json{{"duration_ms", std::chrono::round<policy::Duration>(Clock::now() - started).count()}};
  });
}

}  // namespace bulkhead::runner
