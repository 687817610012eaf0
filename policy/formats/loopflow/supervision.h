#pragma once

#include <optional>
#include <string>

#include "base/json_fwd.h"
#include "base/text.h"

namespace bulkhead::policy::loopflow {

// When runs are started. With neither member, only by hand.
struct Schedule {
  std::string cron;  // of numbers alone
  bool on_push = false;

  // Nothing for words that are no schedule.
  static std::optional<Schedule> parse(std::string_view text);
};

// How a run is started and followed, which is the word of the file that is run.
struct Supervision {
  bool live = false;
  bool orchestrated = false;  // nobody is asked at the terminal
  base::Strings channels;
  std::string schedule = "manual";  // as written

  static Supervision from_config(const base::Json& config);
};

}  // namespace bulkhead::policy::loopflow
