#include "credentials/dialects/tool_call_reader.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/json.h"
#include "credentials/dialects/reading.h"
#include "credentials/dialects/strict_json.h"

namespace bulkhead::credentials {
namespace {

using base::Json;

constexpr std::size_t kMostOpenCalls = 64;
constexpr std::size_t kMostItemsRemembered = 10'000;

// The first of those members that is there, as text.
std::string first_member(const Json& object, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    const Json& value = member(object, name);
    if (!value.is_null()) return value.is_string() ? value.get<std::string>() : write_afresh(value);
  }
  return "";
}

bool is_tool_block(const Json& block) {
  return text_of(block, "type").ends_with("tool_use");
}

ToolCall call_in_block(const Json& block) {
  return {first_member(block, {"name"}), first_member(block, {"id"}), first_member(block, {"input"})};
}

constexpr std::string_view kCallSuffix = "_call";

bool is_call_item(const Json& item) {
  return text_of(item, "type").ends_with(kCallSuffix);
}

// A built-in tool has no name but its item's type.
ToolCall call_in_item(const Json& item) {
  const std::string_view type = text_of(item, "type");
  std::string name = first_member(item, {"name"});
  if (name.empty()) name = type.substr(0, type.size() - kCallSuffix.size());
  if (const std::string space = first_member(item, {"namespace"}); !space.empty()) name = space + "." + name;
  return {name, first_member(item, {"call_id", "id"}),
          first_member(item, {"arguments", "input", "action", "actions", "operation"})};
}

ToolCall call_in_chat(const Json& call) {
  const Json& tool = call.contains("custom") ? member(call, "custom") : member(call, "function");
  return {first_member(tool, {"name"}), first_member(call, {"id"}),
          first_member(tool, {"arguments", "input"})};
}

// Before there were tools, a message had one `function_call`.
std::vector<Json> calls_in_message(const Json& message) {
  const auto listed_calls = listed(message, "tool_calls");
  std::vector<Json> calls(listed_calls.begin(), listed_calls.end());
  if (const Json& old = member(message, "function_call"); old.is_object())
    calls.push_back({{"function", old}});
  return calls;
}

void bound(ToolCall& call) {
  for (std::string* text : {&call.name, &call.id})
    text->resize(std::min(text->size(), ToolCall::kMostNameBytes));
  if (call.arguments.size() > ToolCall::kMostArgumentBytes)
    call.arguments = call.arguments.substr(0, ToolCall::kMostArgumentBytes);
}

}  // namespace

void ToolCallReader::read(const Json& event) {
  read_messages(event);
  read_responses(event);
  for (const Json& choice : listed(event, "choices")) read_chat(choice);
  for (const Json& candidate : listed(event, "candidates")) read_gemini(candidate);
}

void ToolCallReader::finish() {
  while (!open_.empty()) close(open_.begin()->first);
}

void ToolCallReader::read_messages(const Json& event) {
  const std::string_view type = text_of(event, "type");
  const std::uint64_t index = count_of(event, "index").value_or(0);
  if (const Json& block = member(event, "content_block");
      type == "content_block_start" && is_tool_block(block))
    open(index, call_in_block(block));
  if (type == "content_block_delta") extend(index, text_of(member(event, "delta"), "partial_json"));
  if (type == "content_block_stop") close(index);
  for (const Json& block : listed(type == "message_start" ? member(event, "message") : event, "content")) {
    if (is_tool_block(block)) complete(call_in_block(block));
  }
}

void ToolCallReader::read_responses(const Json& event) {
  const std::string_view type = text_of(event, "type");
  const std::uint64_t index = count_of(event, "output_index").value_or(0);
  const Json& item = member(event, "item");
  if (type == "response.output_item.added" && is_call_item(item)) open(index, call_in_item(item));
  if (type == "response.function_call_arguments.delta" || type == "response.custom_tool_call_input.delta")
    extend(index, text_of(event, "delta"));
  if (type == "response.output_item.done") complete_item(item);
  for (const Json& whole : listed(event.contains("response") ? member(event, "response") : event, "output"))
    complete_item(whole);
}

void ToolCallReader::complete_item(const Json& item) {
  if (!is_call_item(item)) return;
  ToolCall call = call_in_item(item);
  bound(call);
  std::erase_if(open_, [&](const auto& other) { return other.second.call.id == call.id; });
  const std::string fingerprint = base::sha256_hex(call.id + '\0' + call.name + '\0' + call.arguments);
  if (items_seen_.contains(fingerprint)) return;
  if (items_seen_.size() < kMostItemsRemembered) items_seen_.insert(fingerprint);
  complete(std::move(call));
}

void ToolCallReader::read_chat(const Json& choice) {
  for (const Json& call : calls_in_message(member(choice, "message"))) complete(call_in_chat(call));
  read_chat_delta(member(choice, "delta"));
  if (!text_of(choice, "finish_reason").empty()) finish();
}

void ToolCallReader::read_chat_delta(const Json& delta) {
  for (const Json& part : calls_in_message(delta)) {
    const std::uint64_t index = count_of(part, "index").value_or(0);
    const ToolCall piece = call_in_chat(part);
    const auto known = open_.find(index);
    // Some servers number every call 0, and tell them apart by their ids.
    if (known == open_.end() ||
        (!piece.name.empty() && !piece.id.empty() && piece.id != known->second.call.id)) {
      open(index, {piece.name, piece.id});
    } else if (known->second.call.name.empty()) {
      known->second.call.name = piece.name;
    }
    extend(index, piece.arguments);
  }
}

void ToolCallReader::read_gemini(const Json& candidate) {
  for (const Json& part : listed(member(candidate, "content"), "parts")) {
    if (const Json& call = member(part, "functionCall"); call.is_object() && !call.empty())
      complete({first_member(call, {"name"}), first_member(call, {"id"}),
                first_member(call, {"args", "partialArgs"})});
  }
}

void ToolCallReader::open(std::uint64_t index, ToolCall call) {
  close(index);
  if (open_.size() >= kMostOpenCalls) close(open_.begin()->first);
  bound(call);
  open_[index] = {std::move(call)};
}

void ToolCallReader::extend(std::uint64_t index, std::string_view arguments) {
  const auto found = open_.find(index);
  if (found == open_.end() || arguments.empty()) return;
  std::string& text = found->second.call.arguments;
  if (!std::exchange(found->second.has_deltas, true)) text.clear();
  text += arguments.substr(0, ToolCall::kMostArgumentBytes - text.size());
}

void ToolCallReader::close(std::uint64_t index) {
  if (auto found = open_.extract(index)) complete(std::move(found.mapped().call));
}

void ToolCallReader::complete(ToolCall call) {
  bound(call);
  complete_.push_back(std::move(call));
}

}  // namespace bulkhead::credentials
