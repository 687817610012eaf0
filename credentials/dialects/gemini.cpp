// Google's Gemini API.

#include <algorithm>

#include "base/json.h"
#include "credentials/dialects/reading.h"
#include "credentials/dialects/vetting.h"

namespace bulkhead::credentials {
namespace {

using base::Json;

std::string camel_case(std::string_view name) {
  std::string camel;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const bool joint = name[at] == '_' && at + 1 < name.size() && name[at + 1] >= 'a' && name[at + 1] <= 'z';
    camel += joint ? static_cast<char>(name[++at] - 'a' + 'A') : name[at];
  }
  return camel;
}

// The API takes each field as file_data or as fileData. Only the second spelling is vetted and sent.
void allow_gemini_fields(Json& object, std::string_view what, Names names) {
  if (!object.is_object()) throw Unacceptable("the request has another value where an object belongs");
  Json::object_t kept;
  kept.reserve(names.size());
  for (auto& [name, value] : object.get_ref<Json::object_t&>()) {
    if (value.is_null()) continue;
    const std::string camel = camel_case(name);
    if (!is_one_of(camel, names)) refuse(what, name);
    if (!kept.emplace(camel, std::move(value)).second) refuse("repeated field", name);
  }
  object = std::move(kept);
}

// The API also takes one object in place of a list.
std::span<Json> one_or_many(Json& owner, const char* name) {
  if (!owner.is_object() || !owner.contains(name)) return {};
  Json& value = owner[name];
  if (value.is_array()) return value.get_ref<Json::array_t&>();
  return {&value, 1};
}

void vet_gemini_parts(Json& owner, Demand& demand) {
  for (Json& part : one_or_many(owner, "parts")) {
    allow_gemini_fields(part, "content type",
                        {"text", "thought", "thoughtSignature", "inlineData", "functionCall",
                         "functionResponse", "mediaResolution"});
    for (Json& data : one_or_many(part, "inlineData")) {
      allow_gemini_fields(data, "field", {"mimeType", "data", "displayName"});
      count_media(text_of(data, "mimeType"), text_of(data, "data"), demand);
    }
    for (Json& result : one_or_many(part, "functionResponse")) {
      allow_gemini_fields(result, "field", {"id", "name", "response", "parts"});
      vet_gemini_parts(result, demand);
    }
  }
}

std::optional<std::uint64_t> vet_generation_config(Json& config) {
  allow_gemini_fields(
      config, "setting",
      {"maxOutputTokens", "temperature", "topP", "topK", "seed", "stopSequences", "candidateCount",
       "presencePenalty", "frequencyPenalty", "responseMimeType", "responseSchema", "responseJsonSchema",
       "responseLogprobs", "logprobs", "thinkingConfig", "mediaResolution", "responseModalities"});
  require_only(config, "responseModalities", "TEXT");
  require_single(config, "candidateCount");
  for (Json& thinking : one_or_many(config, "thinkingConfig")) {
    allow_gemini_fields(thinking, "setting", {"includeThoughts", "thinkingBudget", "thinkingLevel"});
  }
  return output_limit(config, "maxOutputTokens");
}

Demand vet_gemini(Json& body) {
  allow_gemini_fields(body, "field",
                      {"model", "contents", "systemInstruction", "tools", "toolConfig", "safetySettings",
                       "generationConfig", "labels", "store"});
  require_off(body, "store");
  // The path names the model, and no second name may disagree with it.
  body.erase("model");
  Demand demand;
  if (body.contains("generationConfig"))
    demand.output_limit = vet_generation_config(body["generationConfig"]);
  for (const char* name : {"systemInstruction", "contents"}) {
    for (Json& content : one_or_many(body, name)) {
      allow_gemini_fields(content, "field", {"role", "parts"});
      vet_gemini_parts(content, demand);
    }
  }
  for (Json& tool : one_or_many(body, "tools"))
    allow_gemini_fields(tool, "tool type", {"functionDeclarations"});
  if (body.contains("tools")) demand.extra_tokens += kToolPreambleTokens;
  return demand;
}

// The limit covers thinking too, and a thinking budget above it is still valid.
void limit_gemini(Json& body, std::uint64_t tokens) {
  body["generationConfig"]["maxOutputTokens"] = tokens;
}

void read_gemini(const Json& event, Reading& reading) {
  read_model(event, "modelVersion", reading);
  read_error(event, reading);
  const Json& candidates = member(event, "candidates");
  if (candidates.is_array() && !candidates.empty()) reading.began = true;
  if ((candidates.is_array() && !candidates.empty() && candidates[0].contains("finishReason")) ||
      member(event, "promptFeedback").contains("blockReason")) {
    reading.stopped = true;
  }
  const Json& counts = member(event, "usageMetadata");
  const auto prompt = count_of(counts, "promptTokenCount");
  if (!prompt) return;
  const auto part = [&](const char* name) { return count_of(counts, name).value_or(0); };
  const std::uint64_t cached = std::min(*prompt, part("cachedContentTokenCount"));
  reading.usage = {.uncached = *prompt - cached + part("toolUsePromptTokenCount"),
                   .cache_read = cached,
                   .output = part("candidatesTokenCount") + part("thoughtsTokenCount")};
  reading.counted = true;
  reading.final = reading.stopped;
}

}  // namespace

const Dialect kGemini{vet_gemini, limit_gemini, read_gemini};

}  // namespace bulkhead::credentials
