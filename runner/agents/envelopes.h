#pragma once

// What each agent program prints when it is done. Lines that are not JSON are passed over.

#include <string_view>

#include "runner/agents/harness.h"

namespace bulkhead::runner {

// cursor-agent prints the same object.
AgentReply read_claude_envelope(std::string_view output);
AgentReply read_codex_events(std::string_view output);
AgentReply read_opencode_events(std::string_view output);
AgentReply read_pi_events(std::string_view output);
AgentReply read_gemini_envelope(std::string_view output);
AgentReply read_antigravity_envelope(std::string_view output);
AgentReply read_plain_output(std::string_view output);
// A provider's whole reply, in the Messages, Chat Completions or Gemini form.
AgentReply read_completion(std::string_view output);

}  // namespace bulkhead::runner
