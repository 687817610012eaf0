#pragma once

#include <string>

#include "base/json_fwd.h"
#include "runner/cli/terminal.h"
#include "runner/record/status.h"

// A run in words, safe for a terminal.
namespace bulkhead::runner {

// One line; empty for an event that a person needn't see.
std::string describe_event(const Event& event, const Palette& palette);

// What happened, and what to type next.
std::string describe_run(const RunStatus& run, const Palette& palette, const base::Strings& editing = {});

}  // namespace bulkhead::runner
