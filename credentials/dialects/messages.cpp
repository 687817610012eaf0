// Anthropic's Messages API.

#include <algorithm>
#include <utility>

#include "base/json.h"
#include "credentials/dialects/reading.h"
#include "credentials/dialects/vetting.h"

namespace bulkhead::credentials {
namespace {

using base::Json;

constexpr std::uint64_t kLeastThinkingBudget = 1024;

// For inference that is kept to one region.
constexpr double kRegionSurcharge = 1.1;

bool is_known_block(std::string_view type) {
  return is_one_of(type,
                   {"text", "image", "document", "thinking", "redacted_thinking", "tool_use", "tool_result",
                    "search_result", "tool_reference", "tool_addition", "tool_removal", "fallback"});
}

void vet_messages_tool(const Json& tool, Inspection& inspection) {
  const std::string_view type = type_of(tool, "custom");
  std::uint64_t& bytes = inspection.tool_bytes[std::string(text_of(tool, "name"))];
  bytes += write_afresh(tool).size();
  if (type == "custom") return;
  bytes += kBuiltInToolTokens;
  // Defined by Anthropic but run by the agent. Each name ends in a date.
  if (is_one_of(type.substr(0, type.rfind('_')), {"bash", "text_editor", "computer", "memory", "wait"})) {
    inspection.load().extra_tokens += kBuiltInToolTokens;
  } else {
    vet_unknown_tool(type, tool, inspection);
  }
}

// The provider puts the tool's whole definition in the reference's place.
void count_tool_reference(const Json& reference, Inspection& inspection) {
  for (const char* name : {"tool_name", "name"}) {
    const auto tool = inspection.tool_bytes.find(text_of(reference, name));
    if (tool != inspection.tool_bytes.end()) inspection.load().extra_tokens += tool->second;
  }
}

void vet_blocks(const Json& owner, std::string_view name, Inspection& inspection);

void vet_source(const Json& source, bool image, Inspection& inspection) {
  const std::string_view type = type_of(source);
  if (!is_one_of(type, {"base64", "text", "content"})) refuse("source type", type);
  if (source.contains("url") || source.contains("file_id")) refuse("link in", "source");
  vet_blocks(source, "content", inspection);
  if (type != "base64") return;
  count_media(image ? text_of(source, "media_type") : "application/pdf", text_of(source, "data"), inspection);
}

void vet_tool_addition(const Json& tool, Inspection& inspection) {
  const std::string_view type = type_of(tool);
  if (type == "tool_definition") {
    vet_messages_tool(member(tool, "definition"), inspection);
  } else if (type == "tool_reference") {
    count_tool_reference(tool, inspection);
  } else {
    refuse("tool type", type);
  }
}

void vet_blocks(const Json& owner, std::string_view name, Inspection& inspection) {
  for (const Json& block : elements(owner, name)) {
    if (!is_known_block(text_of(block, "type"))) {
      vet_echo("content type", text_of(block, "type"), block, inspection);
      continue;
    }
    const std::string_view type = type_of(block);
    if (type == "image" || type == "document")
      vet_source(member(block, "source"), type == "image", inspection);
    if (type == "tool_addition") vet_tool_addition(member(block, "tool"), inspection);
    if (type == "tool_reference") count_tool_reference(block, inspection);
    vet_blocks(block, "content", inspection);
  }
}

void vet_context_management(const Json& management, Demand& demand) {
  if (management.is_null()) return;
  type_of(management);
  for (const Json& edit : elements(management, "edits")) {
    // Compaction is a second inference, which the reservation would not cover.
    if (!type_of(edit).starts_with("clear_")) refuse("context edit", type_of(edit));
    // Thinking that was cleared once stays cleared in every longer conversation.
    if (!type_of(edit).starts_with("clear_thinking")) demand.trimmed = true;
  }
}

Demand vet_messages(Json& body, const Permissions& permissions) {
  Inspection inspection{permissions};
  Demand& demand = inspection.demand;
  // After a 400 that names the field, clients send the whole conversation instead.
  if (!member(body, "thread").is_null()) {
    throw Unacceptable("the field 'thread' is refused: it has the provider store the conversation", 400);
  }
  // `fallbacks` is left to be dropped: each model in it could bill for the whole call again, and without it a
  // refusal simply comes back to the agent.
  keep_fields(body,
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
               "fallback_credit_token",
               "safeguards",
               "resumption",
               "inference_geo"},
              {"container", "compaction", "billing_policy"}, demand);
  allow_values(body, "service_tier", {"auto", "standard_only"});
  allow_values(body, "speed", {"standard"});
  allow_values(body, "inference_geo", {"global", "us"});
  if (text_of(body, "inference_geo") == "us") demand.surcharge = kRegionSurcharge;
  vet_context_management(member(body, "context_management"), demand);

  demand.output_limit = output_limit(body, "max_tokens");
  for (const Json& tool : elements(body, "tools")) vet_messages_tool(tool, inspection);
  if (body.contains("tools")) demand.frame.extra_tokens += kToolPreambleTokens;
  vet_blocks(body, "system", inspection);
  for (const Json& message : elements(body, "messages")) {
    inspection.next_item();
    type_of(message);
    vet_blocks(message, "content", inspection);
  }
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
  if (text_of(counts, "inference_geo") == "us") usage.surcharge = kRegionSurcharge;
  if (counts.is_object()) read_stated_cost(counts, reading);
}

// As the SDKs do for the types that they know: text is added to the member of its name, and other values
// replace theirs.
void add_delta(const Json& delta, Json& block) {
  constexpr std::size_t kMostMembers = 64;
  if (!delta.is_object()) return;
  for (const auto& [name, value] : delta.get_ref<const Json::object_t&>()) {
    if (name == "type" || block.size() > kMostMembers) continue;
    if (value.is_string() && block[name].is_string()) {
      block[name].get_ref<std::string&>() += value.get_ref<const std::string&>();
    } else {
      block[name] = value;
    }
  }
}

void close_block(Reading& reading) {
  const auto block = std::exchange(reading.open_block, nullptr);
  if (!block) return;
  if (auto input = parse_strictly(text_of(*block, "partial_json"))) (*block)["input"] = std::move(*input);
  block->erase("partial_json");
  note_echo(*block, reading);
}

void read_blocks(const Json& event, Reading& reading) {
  // More than any answer, so that a stream without end can't fill the memory.
  constexpr std::uint64_t kMostOutputBytes = 8 << 20;
  const std::string_view type = text_of(event, "type");
  if (type == "content_block_start") {
    const Json& block = member(event, "content_block");
    const bool unknown = block.is_object() && !is_known_block(text_of(block, "type"));
    reading.opened = true;
    reading.open_block = unknown ? std::make_shared<Json>(block) : nullptr;
    // A client that doesn't know the type may ignore its deltas.
    if (unknown) note_echo(block, reading);
  } else if (type == "content_block_delta") {
    const Json& delta = member(event, "delta");
    reading.began = true;
    for (const char* name : {"text", "thinking", "partial_json", "content"})
      reading.output_bytes += text_of(delta, name).size();
    if (reading.open_block && reading.output_bytes < kMostOutputBytes) add_delta(delta, *reading.open_block);
  } else if (type == "content_block_stop") {
    close_block(reading);
  }
  for (const Json& block : listed(event, "content")) {
    if (!is_known_block(text_of(block, "type"))) note_echo(block, reading);
  }
}

void read_messages(const Json& event, Reading& reading) {
  const bool start = text_of(event, "type") == "message_start";
  const Json& message = start ? member(event, "message") : event;
  const Json& counts = member(message, "usage");
  read_model(message, "model", reading);
  read_error(event, reading);
  read_blocks(event, reading);
  if (text_of(event, "type") == "message_stop") reading.stopped = true;
  overwrite_usage(counts, reading);
  if (!start && reading.counted && count_of(counts, "output_tokens")) reading.final = true;
}

}  // namespace

const Dialect kMessages{"messages", vet_messages, limit_messages, read_messages};

}  // namespace bulkhead::credentials
