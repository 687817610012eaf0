#include "runner/loops/loopspec/polling.h"

#include <ctime>

#include "policy/formats/loopspec/cron.h"

namespace bulkhead::runner {

policy::Duration until_next_poll(const policy::loopspec::Spec& spec,
                                 std::chrono::system_clock::time_point now) {
  using std::chrono::system_clock;
  if (spec.cron.empty()) return spec.cadence();
  const auto cron = policy::loopspec::Cron::parse(spec.cron);
  // The 29th of February is the rarest date, and may be eight years off.
  const std::time_t horizon = system_clock::to_time_t(now + std::chrono::years(9));
  for (std::time_t time = system_clock::to_time_t(now) + 1; time < horizon;) {
    std::tm local{};
    ::localtime_r(&time, &local);
    if (!cron.fires_in_hour_of(local)) {
      time += (60 - local.tm_min) * 60 - local.tm_sec;
    } else if (!cron.minutes.contains(local.tm_min)) {
      time += 60 - local.tm_sec;
    } else if (!cron.seconds.contains(local.tm_sec)) {
      ++time;
    } else {
      // A time to wake is stored in whole milliseconds, and one just too early would fire twice.
      return std::chrono::ceil<policy::Duration>(system_clock::from_time_t(time) - now) + policy::Duration(1);
    }
  }
  throw policy::loopspec::Error(
      "`schedule.cron` names no time in the next nine years; correct its day or month");
}

}  // namespace bulkhead::runner
