#pragma once

#include <optional>
#include <string>

#include "runner/cli/invocation.h"
#include "runner/session/loop_file/consent.h"

namespace bulkhead::runner {

// FILE, or else ./loop.yml unless the flags are a whole loop. Throws policy::Halt if it can't be run.
std::optional<LoopFile> choose_loop_file(const Invocation& call, const std::string& named);

// For requests that are not trusted yet, asks at a terminal and records a yes. Otherwise throws
// policy::Halt, saying how to consent.
void require_consent(const LoopFile& file, const Requests& requests, bool may_ask = true);

}  // namespace bulkhead::runner
