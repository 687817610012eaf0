#pragma once

#include "base/channel.h"
#include "credentials/tool_call.h"

// The channel on which the proxy tells the controller of tool calls. It waits for each to be recorded, so
// none is still on its way when a step ends, and traffic stops when the journal can't be written.
namespace bulkhead::proxy {

// Throws unless the controller has taken it.
void report_tool_call(const base::Channel& channel, const credentials::ToolCall& call);
// Returns when the channel closes. Throws for a malformed message, and whatever `take` throws.
void receive_tool_calls(const base::Channel& channel, const credentials::ToolCallTaker& take);

}  // namespace bulkhead::proxy
