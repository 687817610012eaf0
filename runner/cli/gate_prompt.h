#pragma once

#include <optional>
#include <string>

#include "runner/engine/gate.h"

namespace bulkhead::runner {

// Nothing unless a person at this process's terminal answers yes or no.
std::optional<GateAnswer> ask_at_terminal(const std::string& question);

}  // namespace bulkhead::runner
