#pragma once

#include <string>

#include "base/json_fwd.h"

namespace bulkhead::runner {

// What the operator should do about a run.
struct HaltAdvice {
  // none, wait, resume, raise_limit, do_not_retry, review or mend_setup
  std::string action;
  std::string explanation;
};

HaltAdvice advise_on_halt(const base::Json& summary);

}  // namespace bulkhead::runner
