// Anthropic's Messages API.

#include <algorithm>

#include "base/json.h"
#include "credentials/dialects/reading.h"
#include "credentials/dialects/vetting.h"

namespace bulkhead::credentials {
namespace {

using base::Json;

constexpr std::uint64_t kLeastThinkingBudget = 1024;

void vet_messages_tool(const Json& tool, Demand& demand) {
  const std::string_view type = type_of(tool, "custom");
  if (type == "custom") return;
  // Defined by Anthropic but run by the agent. Each name ends in a date.
  if (!is_one_of(type.substr(0, type.rfind('_')), {"bash", "text_editor", "computer", "memory", "wait"})) {
    refuse("tool type", type);
  }
  demand.extra_tokens += kBuiltInToolTokens;
}

void vet_blocks(const Json& owner, std::string_view name, Demand& demand);

void vet_source(const Json& source, bool image, Demand& demand) {
  const std::string_view type = type_of(source);
  if (!is_one_of(type, {"base64", "text", "content"})) refuse("source type", type);
  if (source.contains("url") || source.contains("file_id")) refuse("link in", "source");
  vet_blocks(source, "content", demand);
  if (type != "base64") return;
  count_media(image ? text_of(source, "media_type") : "", text_of(source, "data"), demand);
}

void vet_tool_addition(const Json& tool, Demand& demand) {
  const std::string_view type = type_of(tool);
  if (type == "tool_definition") {
    vet_messages_tool(member(tool, "definition"), demand);
  } else if (type != "tool_reference") {
    refuse("tool type", type);
  }
}

void vet_blocks(const Json& owner, std::string_view name, Demand& demand) {
  for (const Json& block : elements(owner, name)) {
    const std::string_view type = type_of(block);
    if (type == "image" || type == "document") {
      vet_source(member(block, "source"), type == "image", demand);
    } else if (type == "tool_addition") {
      vet_tool_addition(member(block, "tool"), demand);
    } else if (!is_one_of(type, {"text", "thinking", "redacted_thinking", "tool_use", "tool_result",
                                 "search_result", "tool_reference", "tool_removal"})) {
      refuse("content type", type);
    }
    vet_blocks(block, "content", demand);
  }
}

Demand vet_messages(Json& body) {
  // After a 400 that names the field, clients send the whole conversation instead.
  if (!member(body, "thread").is_null()) {
    throw Unacceptable("the field 'thread' is refused: it has the provider store the conversation", 400);
  }
  allow_fields(body, "field",
               {"model",
                "messages",
                "system",
                "max_tokens",
                "stream",
                "tools",
                "tool_choice",
                "thinking",
                "temperature",
                "top_p",
                "top_k",
                "stop_sequences",
                "metadata",
                "output_config",
                "output_format",
                "context_management",
                "cache_control",
                "service_tier",
                "speed",
                "diagnostics",
                "server_timeout_minutes",
                "fallback_credit_token"});
  allow_values(body, "service_tier", {"auto", "standard_only"});
  allow_values(body, "speed", {"standard"});
  // Compaction is a second inference, which the reservation would not cover.
  if (const Json& management = member(body, "context_management"); !management.is_null()) {
    type_of(management);
    for (const Json& edit : elements(management, "edits")) {
      if (!type_of(edit).starts_with("clear_")) refuse("context edit", type_of(edit));
    }
  }

  Demand demand{.output_limit = output_limit(body, "max_tokens")};
  vet_blocks(body, "system", demand);
  for (const Json& message : elements(body, "messages")) {
    type_of(message);
    vet_blocks(message, "content", demand);
  }
  for (const Json& tool : elements(body, "tools")) vet_messages_tool(tool, demand);
  if (body.contains("tools")) demand.extra_tokens += kToolPreambleTokens;
  return demand;
}

// A thinking budget must be below the limit and at least the minimum, or there must be none.
void limit_messages(Json& body, std::uint64_t tokens) {
  body["max_tokens"] = tokens;
  if (count_of(member(body, "thinking"), "budget_tokens").value_or(0) < tokens) return;
  if (tokens > kLeastThinkingBudget) {
    body["thinking"]["budget_tokens"] = std::max(kLeastThinkingBudget, tokens / 2);
    return;
  }
  body.erase("thinking");
  if (member(member(body, "context_management"), "edits").is_array()) {
    std::erase_if(body["context_management"]["edits"].get_ref<Json::array_t&>(),
                  [](const Json& edit) { return text_of(edit, "type").starts_with("clear_thinking"); });
  }
}

// A stream's figures are running totals, and a later event may leave some out.
void overwrite_usage(const Json& counts, Reading& reading) {
  Usage& usage = reading.usage;
  if (const auto input = count_of(counts, "input_tokens")) {
    usage.uncached = *input;
    reading.counted = true;
  }
  usage.cache_read = count_of(counts, "cache_read_input_tokens").value_or(usage.cache_read);
  const std::uint64_t hour =
      count_of(member(counts, "cache_creation"), "ephemeral_1h_input_tokens").value_or(usage.cache_write_1h);
  const std::uint64_t written =
      count_of(counts, "cache_creation_input_tokens").value_or(usage.cache_write + usage.cache_write_1h);
  usage.cache_write = written - std::min(written, hour);
  usage.cache_write_1h = hour;
  usage.output = count_of(counts, "output_tokens").value_or(usage.output);
}

void read_messages(const Json& event, Reading& reading) {
  const bool start = text_of(event, "type") == "message_start";
  const Json& message = start ? member(event, "message") : event;
  const Json& counts = member(message, "usage");
  read_model(message, "model", reading);
  read_error(event, reading);
  if (text_of(event, "type") == "content_block_delta") reading.began = true;
  if (text_of(event, "type") == "message_stop") reading.stopped = true;
  overwrite_usage(counts, reading);
  if (!start && reading.counted && count_of(counts, "output_tokens")) reading.final = true;
}

}  // namespace

const Dialect kMessages{vet_messages, limit_messages, read_messages};

}  // namespace bulkhead::credentials
