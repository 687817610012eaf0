#pragma once

#include "runner/cli/invocation.h"

// Each returns the exit status. The table in bulkhead_main.cpp gives them their names.
namespace bulkhead::runner {}  // namespace bulkhead::runner
