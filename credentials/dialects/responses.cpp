// OpenAI's Responses API.

#include "base/json.h"
#include "credentials/dialects/reading.h"
#include "credentials/dialects/vetting.h"

namespace bulkhead::credentials {
namespace {

using base::Json;

void vet_responses_tools(const Json& owner, Demand& demand) {
  for (const Json& tool : elements(owner, "tools")) {
    const std::string_view type = type_of(tool);
    if (type == "shell") {
      if (type_of(member(tool, "environment")) != "local") refuse("hosted tool", type);
    } else if (type == "tool_search") {
      if (text_of(tool, "execution") != "client") refuse("hosted tool", type);
    } else if (!is_one_of(type, {"function", "custom", "namespace", "local_shell", "apply_patch"})) {
      refuse("tool type", type);
    }
    if (!is_one_of(type, {"function", "custom", "namespace"})) demand.extra_tokens += kToolPreambleTokens;
    vet_responses_tools(tool, demand);
  }
}

void vet_responses_parts(const Json& item, std::string_view name, Demand& demand) {
  for (const Json& part : elements(item, name)) {
    const std::string_view type = type_of(part);
    require_off(part, "file_id");
    require_off(part, "file_url");
    if (type == "input_image") {
      count_inline_url(part, "image_url", demand);
    } else if (type == "input_file") {
      count_inline_url(part, "file_data", demand);
      demand.has_document = true;
    } else if (!is_one_of(type, {"input_text", "output_text", "text", "refusal", "reasoning_text",
                                 "encrypted_content"})) {
      refuse("content type", type);
    }
  }
}

void vet_responses_item(const Json& item, Demand& demand) {
  // Without a type, an item with a role is a message and any other refers to stored data.
  const std::string_view type = type_of(item, item.contains("role") ? "message" : "item_reference");
  if (is_one_of(type, {"function_call_output", "custom_tool_call_output"})) {
    vet_responses_parts(item, "output", demand);
  } else if (!is_one_of(type,
                        {"message", "agent_message", "reasoning", "compaction", "additional_tools",
                         "function_call", "custom_tool_call", "local_shell_call", "local_shell_call_output",
                         "shell_call", "shell_call_output", "apply_patch_call", "apply_patch_call_output",
                         "tool_search_call", "tool_search_output"})) {
    refuse("input type", type);
  }
  vet_responses_parts(item, "content", demand);
  vet_responses_tools(item, demand);
}

Demand vet_responses(Json& body) {
  allow_fields(body, "field",
               {"model",
                "input",
                "instructions",
                "max_output_tokens",
                "stream",
                "stream_options",
                "tools",
                "tool_choice",
                "parallel_tool_calls",
                "max_tool_calls",
                "reasoning",
                "text",
                "include",
                "temperature",
                "top_p",
                "top_logprobs",
                "truncation",
                "metadata",
                "client_metadata",
                "user",
                "safety_identifier",
                "prompt_cache_key",
                "prompt_cache_retention",
                "prompt_cache_options",
                "service_tier",
                "store",
                "background"});
  allow_values(body, "service_tier", {"auto", "default", "flex"});
  // Other modes bill for several attempts at one answer.
  allow_values(member(body, "reasoning"), "mode", {"standard"});
  require_off(body, "background");
  require_off(body, "store");
  // This API stores a response unless it is told not to.
  body["store"] = false;
  if (const Json& choice = member(body, "tool_choice"); choice.is_object()) {
    type_of(choice);
    allow_values(choice, "type", {"function", "custom", "allowed_tools", "shell", "apply_patch"});
  }

  Demand demand{.output_limit = output_limit(body, "max_output_tokens")};
  vet_responses_tools(body, demand);
  if (body.contains("tools")) demand.extra_tokens += kToolPreambleTokens;
  for (const char* name : {"instructions", "input"}) {
    for (const Json& item : elements(body, name)) vet_responses_item(item, demand);
  }
  return demand;
}

void limit_responses(Json& body, std::uint64_t tokens) {
  body["max_output_tokens"] = tokens;
}

void read_responses(const Json& event, Reading& reading) {
  const bool streamed = event.contains("response");
  const Json& response = streamed ? member(event, "response") : event;
  read_model(response, "model", reading);
  read_error(response, reading);
  const std::string_view type = text_of(event, "type");
  if (type.ends_with(".delta") || type == "response.output_item.done") reading.began = true;
  if (streamed && !is_one_of(type, {"response.completed", "response.incomplete", "response.failed"})) {
    return;
  }
  if (streamed) reading.stopped = true;
  read_inclusive_usage(member(response, "usage"), "input_tokens", "output_tokens", reading);
  reading.final = reading.counted;
}

}  // namespace

const Dialect kResponses{vet_responses, limit_responses, read_responses};

}  // namespace bulkhead::credentials
