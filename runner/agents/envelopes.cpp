#include "runner/agents/envelopes.h"

#include <functional>

#include "base/json.h"
#include "credentials/dialects/strict_json.h"

namespace bulkhead::runner {

using credentials::member;
using credentials::parse_strictly;
using credentials::text_of;
namespace {

using base::Json;

constexpr const char* kNoResult = "the agent printed no result";

// The reply is a failure until `take` says otherwise.
AgentReply fold_events(std::string_view output, const std::function<void(const Json&, AgentReply&)>& take) {
  AgentReply reply{.error = kNoResult};
  if (const auto whole = parse_strictly(output)) {
    take(*whole, reply);
    return reply;
  }
  for (const std::string_view line : base::lines(output)) {
    if (const auto event = parse_strictly(line)) take(*event, reply);
  }
  return reply;
}

std::string first_said(std::initializer_list<std::string_view> candidates) {
  for (const std::string_view text : candidates) {
    if (!text.empty()) return std::string(text);
  }
  return "the agent reported an error";
}

const Json& first_of(const Json& array) {
  return array.is_array() && !array.empty() ? array.front() : member(array, "");
}

// A string, or the text of a list of content blocks.
std::string joined_text(const Json& content) {
  if (content.is_string()) return content;
  std::string text;
  for (const Json& block : content) {
    if (member(block, "thought") != true) text += text_of(block, "text");
  }
  return text;
}

}  // namespace

AgentReply read_claude_envelope(std::string_view output) {
  return fold_events(output, [](const Json& event, AgentReply& reply) {
    if (text_of(event, "type") != "result") return;
    reply = {std::string(text_of(event, "result"))};
    // After an API error the subtype still says "success".
    const std::string_view subtype = text_of(event, "subtype");
    if (member(event, "is_error") == true || subtype.starts_with("error")) {
      reply.error = first_said({reply.text, subtype == "success" ? "" : subtype});
    }
  });
}

AgentReply read_codex_events(std::string_view output) {
  return fold_events(output, [](const Json& event, AgentReply& reply) {
    const std::string_view type = text_of(event, "type");
    const Json& item = member(event, "item");
    if (type == "item.completed" && text_of(item, "type") == "agent_message")
      reply.text = text_of(item, "text");
    if (type == "turn.completed") reply.error.clear();
    if (type == "turn.failed" || type == "error") {
      reply.error = first_said({text_of(member(event, "error"), "message"), text_of(event, "message")});
    }
  });
}

AgentReply read_opencode_events(std::string_view output) {
  return fold_events(output, [](const Json& event, AgentReply& reply) {
    const std::string_view type = text_of(event, "type");
    if (type == "text") reply.text = text_of(member(event, "part"), "text");
    if ((type == "text" || type == "step_finish") && reply.error == kNoResult) reply.error.clear();
    if (type == "error") {
      const Json& error = member(event, "error");
      reply.error = first_said({text_of(member(error, "data"), "message"), text_of(error, "name")});
    }
  });
}

AgentReply read_pi_events(std::string_view output) {
  return fold_events(output, [](const Json& event, AgentReply& reply) {
    // The last line, agent_end, repeats the whole conversation; it may be all that is left of a long output.
    const Json& messages = member(event, "messages");
    const bool whole = text_of(event, "type") == "agent_end" && messages.is_array() && !messages.empty();
    if (!whole && text_of(event, "type") != "message_end") return;
    const Json& message = whole ? messages.back() : member(event, "message");
    if (text_of(message, "role") != "assistant") return;
    reply = {joined_text(member(message, "content"))};
    const std::string_view stop = text_of(message, "stopReason");
    if (stop == "error" || stop == "aborted") reply.error = first_said({text_of(message, "errorMessage")});
  });
}

AgentReply read_gemini_envelope(std::string_view output) {
  return fold_events(output, [](const Json& event, AgentReply& reply) {
    const Json& error = member(event, "error");
    if (error.is_null() && !member(event, "response").is_string()) return;
    reply = {std::string(text_of(event, "response"))};
    if (!error.is_null()) reply.error = first_said({text_of(error, "message"), text_of(error, "type")});
  });
}

AgentReply read_antigravity_envelope(std::string_view output) {
  return fold_events(output, [](const Json& event, AgentReply& reply) {
    const std::string status = base::to_lower(text_of(event, "status"));
    if (status.empty()) return;
    reply = {std::string(text_of(event, "response"))};
    if (status != "success" && status != "ok") reply.error = first_said({text_of(event, "error"), status});
  });
}

AgentReply read_plain_output(std::string_view output) {
  return {std::string(base::trim(output))};
}

AgentReply read_completion(std::string_view output) {
  return fold_events(output, [](const Json& event, AgentReply& reply) {
    for (const Json* content : {&member(event, "content"),
                                &member(member(first_of(member(event, "choices")), "message"), "content"),
                                &member(member(first_of(member(event, "candidates")), "content"), "parts")}) {
      if (!content->is_null()) reply = {joined_text(*content)};
    }
    if (const Json& error = member(event, "error"); !error.is_null()) {
      reply.error = first_said({text_of(error, "message"), text_of(event, "error")});
    }
  });
}

}  // namespace bulkhead::runner
