#pragma once

#include "policy/settings.h"

namespace bulkhead::runner {

// Sets what the operator's config.yml says. Its keys are the flags of `run` without their dashes; the flags
// or headings in `passed_over` are left alone. Returns its value for --dirty, which is no setting, or
// nothing. Throws policy::UsageError, naming the line.
std::string apply_operator_defaults(policy::RunSettings& settings, const base::Strings& passed_over);

}  // namespace bulkhead::runner
