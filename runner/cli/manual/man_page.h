#pragma once

#include <string>
#include <vector>

#include "runner/cli/manual/description.h"

// The parts of bulkhead(1) that come from the program, as roff. The rest is in deploy/manual.
namespace bulkhead::runner::manual {

std::string man_commands(const std::vector<Description>& commands);
std::string man_common_flags();
std::string man_exit_statuses();

}  // namespace bulkhead::runner::manual
