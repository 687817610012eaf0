#pragma once

#include <map>
#include <string>

#include "runner/record/store.h"

namespace bulkhead::runner {

// The work as each iteration's last editing step left it, even where that was undone or never merged.
std::map<int, std::string> iteration_commits(const RunDir& run);

}  // namespace bulkhead::runner
