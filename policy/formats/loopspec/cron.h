#pragma once

#include <ctime>
#include <set>
#include <string>
#include <string_view>

#include "base/text.h"

namespace bulkhead::policy::loopspec {

// The times that a cron expression names.
struct Cron {
  std::set<int> seconds;
  std::set<int> minutes;
  std::set<int> hours;
  std::set<int> days;
  std::set<int> months;
  std::set<int> weekdays;   // Sunday is 0
  bool either_day = false;  // a day of the month or a day of the week is enough

  // Throws Error for an expression that is not five fields, or six with seconds first.
  static Cron parse(std::string_view expression);

  bool fires_in_hour_of(const std::tm& time) const;
  // Six fields, each `*` or a list, which every cron reads alike.
  std::string text() const;
};

// The same times as systemd's OnCalendar= values. There are two where cron would fire on a day of the month
// or a day of the week. Throws as Cron::parse does.
base::Strings cron_to_calendar(std::string_view expression);

}  // namespace bulkhead::policy::loopspec
