#pragma once

#include <string_view>

#include "base/text.h"

namespace bulkhead::policy::loopspec {

// The same times as systemd's OnCalendar= values. There are two where cron would fire on a day of the month
// or a day of the week. Throws Error for an expression that is not five fields, or six with seconds first.
base::Strings cron_to_calendar(std::string_view expression);

}  // namespace bulkhead::policy::loopspec
