// The engine's durable sleep.

#include <algorithm>

#include "base/interrupts.h"
#include "runner/engine/engine.h"

namespace bulkhead::runner {

void Engine::sleep(policy::Duration length) {
  using std::chrono::system_clock;
  const records::Sleep begun = effect([&] {
    return records::Sleep{iteration_, length.count(), base::timestamp(system_clock::now() + length)};
  });
  const auto wake = base::parse_timestamp(begun.wake).value_or(system_clock::now());
  effect([&] {
    const auto started = Clock::now();
    if (length > std::chrono::seconds(1)) sync();
    // By the calendar and in short stretches, since the host may be suspended meanwhile.
    for (auto now = system_clock::now(); now < wake; now = system_clock::now()) {
      enforce_time();
      const auto stretch = std::min(std::chrono::ceil<policy::Duration>(wake - now), policy::Duration(1000));
      base::readable(base::interrupt_fd(), static_cast<int>(stretch.count()));
      base::throw_if_interrupted();
      // A sign of life, for the watchdog.
      last_write_time(run().journal(), std::filesystem::file_time_type::clock::now());
    }
    return records::Slept{
        static_cast<std::uint64_t>(std::chrono::round<policy::Duration>(Clock::now() - started).count())};
  });
}

}  // namespace bulkhead::runner
