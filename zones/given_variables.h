#pragma once

#include <memory>

#include "zones/runtime.h"

namespace bulkhead::zones {

// Where a step sets a variable that the operator gave with --env, lists are joined. Otherwise the step's
// value holds, since it can't work without it, and the operator is told so once.
std::unique_ptr<Runtime> keeping_given_variables(std::unique_ptr<Runtime> runtime, base::Environment given);

}  // namespace bulkhead::zones
