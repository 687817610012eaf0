// Chat Completions, as OpenAI, OpenRouter, Ollama and most gateways speak it.

#include <algorithm>

#include "base/json.h"
#include "credentials/dialects/reading.h"
#include "credentials/dialects/vetting.h"

namespace bulkhead::credentials {
namespace {

using base::Json;

bool is_known_chat_part(std::string_view type) {
  return is_one_of(type, {"text", "refusal", "image_url", "file"});
}

void vet_chat_part(const Json& part, Inspection& inspection) {
  if (!is_known_chat_part(text_of(part, "type")))
    return vet_echo("content type", text_of(part, "type"), part, inspection);
  const std::string_view type = type_of(part);
  if (type == "image_url") {
    const Json& image = member(part, "image_url");
    type_of(image);
    count_inline_url(image, "url", inspection);
  } else if (type == "file") {
    const Json& file = member(part, "file");
    type_of(file);
    require_off(file, "file_id");
    count_inline_url(file, "file_data", inspection);
  } else if (part.contains("image_url") || part.contains("file")) {
    refuse("link in", type);
  }
}

Demand vet_chat(Json& body, const Permissions& permissions) {
  Inspection inspection{permissions};
  Demand& demand = inspection.demand;
  keep_fields(body,
              {"model",
               "messages",
               "max_tokens",
               "max_completion_tokens",
               "stream",
               "stream_options",
               "tools",
               "tool_choice",
               "parallel_tool_calls",
               "functions",
               "function_call",
               "response_format",
               "reasoning_effort",
               "reasoning",
               "include_reasoning",
               "verbosity",
               "temperature",
               "top_p",
               "top_k",
               "min_p",
               "seed",
               "stop",
               "frequency_penalty",
               "presence_penalty",
               "repetition_penalty",
               "logit_bias",
               "logprobs",
               "top_logprobs",
               "n",
               "user",
               "safety_identifier",
               "prompt_cache_key",
               "prompt_cache_retention",
               "prompt_cache_options",
               "service_tier",
               "store",
               "metadata",
               "modalities",
               "cache_control",
               "session_id",
               "transforms",
               "usage",
               "provider"},
              {"audio", "prediction"}, demand);
  demand.trimmed = !member(body, "transforms").empty();
  allow_values(body, "service_tier", {"auto", "default", "flex"});
  require_off(body, "store");
  require_single(body, "n");
  require_only(body, "modalities", "text");
  allow_values(member(body, "reasoning"), "mode", {"standard"});
  const Json& stream = member(body, "stream");
  if (!stream.is_null() && !stream.is_boolean()) throw Unacceptable("'stream' must be true or false");
  if (stream == true) body["stream_options"] = {{"include_usage", true}};

  // With both names, which one a server obeys is its own affair.
  demand.output_limit =
      std::max(output_limit(body, "max_tokens"), output_limit(body, "max_completion_tokens"));
  for (const Json& tool : elements(body, "tools")) {
    if (!is_one_of(type_of(tool), {"function", "custom"})) vet_unknown_tool(type_of(tool), tool, inspection);
  }
  if (body.contains("tools") || body.contains("functions")) demand.frame.extra_tokens += kToolPreambleTokens;
  for (const Json& message : elements(body, "messages")) {
    inspection.next_item();
    type_of(message);
    for (const char* stored_or_linked : {"audio", "images"}) require_off(message, stored_or_linked);
    for (const Json& part : elements(message, "content")) vet_chat_part(part, inspection);
  }
  return demand;
}

// Ollama ignores the newer name, and would answer without limit.
Demand vet_compatible_chat(Json& body, const Permissions& permissions) {
  Demand demand = vet_chat(body, permissions);
  body.erase("max_completion_tokens");
  if (demand.output_limit) body["max_tokens"] = *demand.output_limit;
  return demand;
}

void limit_chat(Json& body, std::uint64_t tokens, const char* usual_name) {
  bool named = false;
  for (const char* name : {"max_tokens", "max_completion_tokens"}) {
    if (const auto asked = count_of(body, name)) {
      body[name] = std::min(*asked, tokens);
      named = true;
    }
  }
  if (!named) body[usual_name] = tokens;
  // OpenRouter's thinking budget must stay below the limit.
  if (count_of(member(body, "reasoning"), "max_tokens") >= tokens)
    body["reasoning"]["max_tokens"] = tokens / 2;
}

// A stream opens with a chunk that only names the speaker.
void read_delta(const Json& delta, Reading& reading) {
  for (const char* name : {"content", "reasoning", "reasoning_content"})
    reading.output_bytes += text_of(delta, name).size();
  for (const Json& call : listed(delta, "tool_calls")) {
    reading.began = true;
    reading.output_bytes += text_of(member(call, "function"), "arguments").size();
  }
  if (reading.output_bytes > 0) reading.began = true;
}

void read_chat(const Json& event, Reading& reading) {
  read_model(event, "model", reading);
  read_error(event, reading);
  const Json& choices = member(event, "choices");
  if (choices.is_array() && !choices.empty()) {
    // OpenRouter may put the error of the provider behind it here.
    read_error(choices[0], reading);
    read_delta(member(choices[0], "delta"), reading);
    for (const char* name : {"delta", "message"}) {
      for (const Json& part : listed(member(choices[0], name), "content")) {
        if (!is_known_chat_part(text_of(part, "type"))) note_echo(part, reading);
      }
    }
  }
  const bool under_way = choices.is_array() && !choices.empty() && choices[0].contains("delta") &&
                         member(choices[0], "finish_reason").is_null();
  if (!under_way && choices.is_array() && !choices.empty()) reading.stopped = true;
  const Json& usage = member(event, "usage");
  if (!usage.is_object()) return;
  read_inclusive_usage(usage, "prompt_tokens", "completion_tokens", reading);
  // Some servers put running totals in every chunk.
  reading.final = reading.counted && (reading.stopped || !under_way);
}

}  // namespace

const Dialect kOpenAiChat{
    "messages", vet_chat,
    [](Json& body, std::uint64_t tokens) { limit_chat(body, tokens, "max_completion_tokens"); }, read_chat};
const Dialect kCompatibleChat{
    "messages", vet_compatible_chat,
    [](Json& body, std::uint64_t tokens) { limit_chat(body, tokens, "max_tokens"); }, read_chat};

}  // namespace bulkhead::credentials
