#pragma once

#include <string>

#include "runner/checks/check.h"

namespace bulkhead::runner {

// Lets Jest, Vitest and Mocha obey that variable of node_runners.cjs, however the check starts them.
Prelude& tell_node_runners(Prelude& prelude, const std::string& variable, const std::string& value);

}  // namespace bulkhead::runner
