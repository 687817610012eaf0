#pragma once

#include "base/text.h"
#include "runner/cli/invocation.h"

namespace bulkhead::runner {

// Reads the operator's config.yml, whose keys are flags without their dashes, and sets each through `call`.
// The flags or headings in `passed_over` are left alone. Throws policy::UsageError, naming the line.
void apply_operator_defaults(const Invocation& call, const base::Strings& passed_over);

}  // namespace bulkhead::runner
