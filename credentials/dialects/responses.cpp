// OpenAI's Responses API.

#include <algorithm>

#include "base/json.h"
#include "credentials/dialects/reading.h"
#include "credentials/dialects/vetting.h"

namespace bulkhead::credentials {
namespace {

using base::Json;

bool is_known_part(std::string_view type) {
  return is_one_of(type, {"input_text", "output_text", "text", "refusal", "reasoning_text",
                          "encrypted_content", "input_image", "input_file"});
}

bool is_known_item(std::string_view type) {
  return is_one_of(type, {"message", "agent_message", "reasoning", "compaction", "additional_tools",
                          "configuration_update", "function_call", "function_call_output", "custom_tool_call",
                          "custom_tool_call_output", "local_shell_call", "local_shell_call_output",
                          "shell_call", "shell_call_output", "apply_patch_call", "apply_patch_call_output",
                          "tool_search_call", "tool_search_output"});
}

void vet_responses_tools(const Json& owner, Inspection& inspection) {
  for (const Json& tool : elements(owner, "tools")) {
    const std::string_view type = type_of(tool);
    if (type == "shell") {
      if (type_of(member(tool, "environment")) != "local") refuse("hosted tool", type);
    } else if (type == "tool_search") {
      if (text_of(tool, "execution") != "client") refuse("hosted tool", type);
    } else if (!is_one_of(type, {"function", "custom", "namespace", "local_shell", "apply_patch"})) {
      vet_unknown_tool(type, tool, inspection);
    }
    if (!is_one_of(type, {"function", "custom", "namespace"}))
      inspection.load().extra_tokens += kToolPreambleTokens;
    vet_responses_tools(tool, inspection);
  }
}

void vet_responses_parts(const Json& item, std::string_view name, Inspection& inspection) {
  for (const Json& part : elements(item, name)) {
    require_off(part, "file_id");
    require_off(part, "file_url");
    if (!is_known_part(text_of(part, "type"))) {
      vet_echo("content type", text_of(part, "type"), part, inspection);
    } else if (const std::string_view type = type_of(part); type == "input_image") {
      count_inline_url(part, "image_url", inspection);
    } else if (type == "input_file") {
      count_inline_url(part, "file_data", inspection);
    }
  }
}

// Other modes bill for several attempts at one answer.
void vet_reasoning_mode(const Json& owner) {
  allow_values(member(owner, "reasoning"), "mode", {"standard"});
}

void vet_unknown_item(std::string_view type, const Json& item, Inspection& inspection) {
  // The agent itself writes what a tool that the operator admitted has returned.
  const auto is_its_output = [&](const std::string& tool) { return type == tool + "_call_output"; };
  if (std::ranges::any_of(inspection.permissions.tool_types, is_its_output)) {
    vet_foreign(item, inspection);
  } else {
    vet_echo("input type", type, item, inspection);
  }
}

void vet_responses_item(const Json& item, Inspection& inspection) {
  // Without a type, an item with a role is a message and any other refers to stored data.
  const std::string_view type = type_of(item, item.contains("role") ? "message" : "item_reference");
  if (type == "item_reference") refuse("input type", type);
  if (!is_known_item(type)) return vet_unknown_item(type, item, inspection);
  if (type == "configuration_update") {
    vet_reasoning_mode(item);
    allow_values(item, "service_tier", {"default", "flex"});
  }
  if (is_one_of(type, {"function_call_output", "custom_tool_call_output"})) {
    vet_responses_parts(item, "output", inspection);
  }
  vet_responses_parts(item, "content", inspection);
  vet_responses_tools(item, inspection);
}

Demand vet_responses(Json& body, const Permissions& permissions) {
  Inspection inspection{permissions};
  Demand& demand = inspection.demand;
  keep_fields(body,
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
               "background"},
              {"previous_response_id", "conversation", "prompt", "context_management"}, demand);
  demand.trimmed = text_of(body, "truncation") == "auto";
  allow_values(body, "service_tier", {"auto", "default", "flex"});
  vet_reasoning_mode(body);
  require_off(body, "background");
  require_off(body, "store");
  // This API stores a response unless it is told not to.
  body["store"] = false;
  if (const Json& choice = member(body, "tool_choice"); choice.is_object()) {
    if (!is_one_of(type_of(choice, "function"),
                   {"function", "custom", "allowed_tools", "shell", "apply_patch"}))
      vet_unknown_tool(type_of(choice), choice, inspection);
  }

  demand.output_limit = output_limit(body, "max_output_tokens");
  vet_responses_tools(body, inspection);
  if (body.contains("tools")) demand.frame.extra_tokens += kToolPreambleTokens;
  for (const Json& item : elements(body, "instructions")) vet_responses_item(item, inspection);
  for (const Json& item : elements(body, "input")) {
    inspection.next_item();
    vet_responses_item(item, inspection);
  }
  return demand;
}

void limit_responses(Json& body, std::uint64_t tokens) {
  body["max_output_tokens"] = tokens;
}

void read_item(const Json& item, Reading& reading) {
  if (is_known_item(text_of(item, "type"))) {
    for (const Json& part : listed(item, "content")) {
      if (!is_known_part(text_of(part, "type"))) note_echo(part, reading);
    }
  } else if (item.is_object()) {
    // Clients leave out one or both of these when nothing is stored.
    for (const char* first : {"id", "status"}) {
      Json shorter = item;
      note_echo(shorter, reading);
      shorter.erase(first);
      note_echo(shorter, reading);
      for (const char* name : {"id", "status"}) shorter.erase(name);
      note_echo(shorter, reading);
    }
  }
}

void read_responses(const Json& event, Reading& reading) {
  const bool streamed = event.contains("response");
  const Json& response = streamed ? member(event, "response") : event;
  read_model(response, "model", reading);
  read_error(response, reading);
  const std::string_view type = text_of(event, "type");
  if (type.ends_with(".delta") || type == "response.output_item.done") reading.began = true;
  if (type == "response.output_item.added") reading.opened = true;
  reading.output_bytes += text_of(event, "delta").size();
  if (type == "response.output_item.done") read_item(member(event, "item"), reading);
  for (const Json& item : listed(response, "output")) read_item(item, reading);
  if (streamed && !is_one_of(type, {"response.completed", "response.incomplete", "response.failed"})) {
    return;
  }
  if (streamed) reading.stopped = true;
  read_inclusive_usage(member(response, "usage"), "input_tokens", "output_tokens", reading);
  reading.final = reading.counted;
}

}  // namespace

const Dialect kResponses{"input", vet_responses, limit_responses, read_responses};

}  // namespace bulkhead::credentials
