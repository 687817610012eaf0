#pragma once

#include "runner/record/records.h"

namespace bulkhead::runner {

// Fills in a call's kind, subject and paths from its tool's name and its arguments, as the agent programs
// name those.
void describe_tool_use(records::ToolCalled& call);

}  // namespace bulkhead::runner
