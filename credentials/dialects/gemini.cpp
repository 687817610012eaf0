// Google's Gemini API.

#include <algorithm>
#include <functional>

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
// `judge` gets each field that is not in `names`, and says whether to keep it.
void sift_fields(Json& object, Names names,
                 const std::function<bool(const std::string&, const Json&)>& judge) {
  if (!object.is_object()) throw Unacceptable("the request has another value where an object belongs");
  Json::object_t kept;
  kept.reserve(names.size());
  for (auto& [name, value] : object.get_ref<Json::object_t&>()) {
    if (value.is_null()) continue;
    const std::string camel = camel_case(name);
    if (!is_one_of(camel, names) && !judge(camel, value)) continue;
    if (!kept.emplace(camel, std::move(value)).second) refuse("repeated field", name);
  }
  object = std::move(kept);
}

void allow_gemini_fields(Json& object, std::string_view what, Names names) {
  sift_fields(object, names, [&](const std::string& name, const Json&) -> bool { refuse(what, name); });
}

void keep_gemini_fields(Json& object, Names known, Names refused, Demand& demand) {
  sift_fields(object, known, [&](const std::string& name, const Json&) {
    drop_field(name, refused, demand);
    return false;
  });
}

// A part has no type: the names of its fields say what it is.
const Names kPartFields = {"text",         "thought",          "thoughtSignature", "inlineData",
                           "functionCall", "functionResponse", "mediaResolution"};

// The API also takes one object in place of a list.
std::span<Json> one_or_many(Json& owner, const char* name) {
  if (!owner.is_object() || !owner.contains(name)) return {};
  Json& value = owner[name];
  if (value.is_array()) return value.get_ref<Json::array_t&>();
  return {&value, 1};
}

void vet_gemini_parts(Json& owner, Inspection& inspection) {
  for (Json& part : one_or_many(owner, "parts")) {
    const bool echoed = inspection.permissions.echoes.has(part);
    sift_fields(part, kPartFields, [&](const std::string& name, const Json&) {
      if (!echoed || name == "fileData") refuse("content type", name);
      return true;
    });
    for (Json& data : one_or_many(part, "inlineData")) {
      allow_gemini_fields(data, "field", {"mimeType", "data", "displayName"});
      count_media(text_of(data, "mimeType"), text_of(data, "data"), inspection);
    }
    for (Json& result : one_or_many(part, "functionResponse")) {
      allow_gemini_fields(result, "field", {"id", "name", "response", "parts"});
      vet_gemini_parts(result, inspection);
    }
  }
}

std::optional<std::uint64_t> vet_generation_config(Json& config, Demand& demand) {
  keep_gemini_fields(
      config,
      {"maxOutputTokens", "temperature", "topP", "topK", "seed", "stopSequences", "candidateCount",
       "presencePenalty", "frequencyPenalty", "responseMimeType", "responseSchema", "responseJsonSchema",
       "responseLogprobs", "logprobs", "thinkingConfig", "mediaResolution", "responseModalities"},
      {"speechConfig", "imageConfig"}, demand);
  require_only(config, "responseModalities", "TEXT");
  require_single(config, "candidateCount");
  for (Json& thinking : one_or_many(config, "thinkingConfig")) {
    allow_gemini_fields(thinking, "setting", {"includeThoughts", "thinkingBudget", "thinkingLevel"});
  }
  return output_limit(config, "maxOutputTokens");
}

Demand vet_gemini(Json& body, const Permissions& permissions) {
  Inspection inspection{permissions};
  Demand& demand = inspection.demand;
  keep_gemini_fields(body,
                     {"model", "contents", "systemInstruction", "tools", "toolConfig", "safetySettings",
                      "generationConfig", "labels", "store", "serviceTier", "continuationToken"},
                     {"cachedContent", "generateContentRequest"}, demand);
  allow_values(body, "serviceTier", {"unspecified", "standard", "flex"});
  require_off(body, "store");
  // The path names the model, and no second name may disagree with it.
  body.erase("model");
  if (body.contains("generationConfig"))
    demand.output_limit = vet_generation_config(body["generationConfig"], demand);
  for (Json& tool : one_or_many(body, "tools")) {
    sift_fields(tool, {"functionDeclarations"}, [&](const std::string& type, const Json& settings) {
      vet_unknown_tool(type, settings, inspection);
      return true;
    });
  }
  if (body.contains("tools")) demand.frame.extra_tokens += kToolPreambleTokens;
  const auto vet_content = [&](Json& content) {
    allow_gemini_fields(content, "field", {"role", "parts"});
    vet_gemini_parts(content, inspection);
  };
  for (Json& content : one_or_many(body, "systemInstruction")) vet_content(content);
  for (Json& content : one_or_many(body, "contents")) {
    inspection.next_item();
    vet_content(content);
  }
  return demand;
}

// The limit covers thinking too, and a thinking budget above it is still valid.
void limit_gemini(Json& body, std::uint64_t tokens) {
  body["generationConfig"]["maxOutputTokens"] = tokens;
}

void read_part(const Json& part, Reading& reading) {
  if (!part.is_object()) return;
  reading.output_bytes += text_of(part, "text").size();
  if (part.contains("functionCall")) reading.output_bytes += write_afresh(part["functionCall"]).size();
  const auto is_known = [](const auto& field) { return is_one_of(field.first, kPartFields); };
  if (!std::ranges::all_of(part.get_ref<const Json::object_t&>(), is_known)) note_echo(part, reading);
}

void read_gemini(const Json& event, Reading& reading) {
  read_model(event, "modelVersion", reading);
  read_error(event, reading);
  const Json& candidates = member(event, "candidates");
  for (const Json& candidate : listed(event, "candidates")) {
    reading.began = true;
    for (const Json& part : listed(member(candidate, "content"), "parts")) read_part(part, reading);
  }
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
  read_stated_cost(counts, reading);
  reading.counted = true;
  reading.final = reading.stopped;
}

}  // namespace

const Dialect kGemini{"contents", vet_gemini, limit_gemini, read_gemini};

}  // namespace bulkhead::credentials
