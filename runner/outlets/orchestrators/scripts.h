#pragma once

#include <string>
#include <string_view>

#include "base/files.h"

// The scripts through which another orchestrator drives a run. They hold nothing of the loop file.
namespace bulkhead::runner {

inline constexpr const char* kStepScriptName = "step.sh";

// Starts `run.sh` beside it, from `workdir`, and passes answers on to its gates.
std::string step_script(const base::Path& program, const base::Path& workdir);

// Calls the step script beside it.
std::string_view babysitter_process();

}  // namespace bulkhead::runner
