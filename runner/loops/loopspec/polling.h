#pragma once

#include <chrono>

#include "policy/formats/loopspec/spec.h"

namespace bulkhead::runner {

// How long a watcher waits from `now` for its next poll. A `cron` is read in the host's time zone. Throws
// policy::loopspec::Error if it names a day that never comes.
policy::Duration until_next_poll(const policy::loopspec::Spec& spec,
                                 std::chrono::system_clock::time_point now);

}  // namespace bulkhead::runner
