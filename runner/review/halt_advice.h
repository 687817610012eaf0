#pragma once

#include <string>

#include "runner/record/status.h"

namespace bulkhead::runner {

// What the operator should do about a run.
struct HaltAdvice {
  // none, wait, resume, raise_limit, do_not_retry, review or mend_setup
  std::string action;
  std::string explanation;
};

HaltAdvice advise_on_halt(const RunStatus& run);

// What `resume` needs to get past that limit, with a space before it; empty where no flag would help.
std::string_view flag_to_raise(policy::Limit limit);

}  // namespace bulkhead::runner
