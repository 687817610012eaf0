#pragma once

#include "runner/review/record.h"

namespace bulkhead::runner::review {

// A run of this user's store in ATIF, Harbor's Agent Trajectory Interchange Format. Without `with_output` it
// has no prompts.
std::string trajectory_of(const Record& record, bool with_output);

}  // namespace bulkhead::runner::review
