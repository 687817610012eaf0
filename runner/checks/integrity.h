#pragma once

#include <string>

#include "clone/repository.h"
#include "policy/check.h"

namespace bulkhead::runner {

// The guards that need only the commit and the baseline: protected files, and the count of assertions.
// Halts when one is broken.
void guard_commit(clone::Repository& repository, const std::string& commit,
                  const policy::IntegritySettings& integrity);

}  // namespace bulkhead::runner
