#pragma once

#include <optional>
#include <string>

#include "zones/native/launcher/processes.h"

namespace bulkhead::zones {

// Starts a shell command and waits until what it serves is ready. Returns what went wrong, if anything.
std::optional<std::string> start_service(const std::string& command, Processes& processes);

}  // namespace bulkhead::zones
