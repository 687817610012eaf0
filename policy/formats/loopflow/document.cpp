#include "policy/formats/loopflow/document.h"

#include <algorithm>

namespace bulkhead::policy::loopflow {
namespace {

using base::Json;

Json without_annotations(const Json& value) {
  if (!value.is_structured()) return value;
  Json bare(value.type());
  for (const auto& [key, member] : value.items()) {
    if (value.is_array()) bare.push_back(without_annotations(member));
    if (value.is_object() && !key.starts_with('@')) bare[key] = without_annotations(member);
  }
  return bare;
}

}  // namespace

Json Document::bare_ir() const {
  return without_annotations(ir);
}

void Document::report(Severity severity, const std::string& code, const std::string& message, int line) {
  diagnostics.push_back({.severity = severity, .code = code, .message = message, .at = {.line = line}});
}

void Document::adopt_findings(const Document& from, const std::string& path, int line) {
  for (const Diagnostic& found : from.diagnostics) {
    report(found.severity == Severity::warning ? Severity::warning : Severity::refusal, found.code,
           describe(found, path), line);
  }
}

void Document::mark(const Json& members, int line) {
  for (const auto& [key, value] : members.items()) {
    lines_[key] = line;
    if (value.is_string()) lines_[key + "=" + value.get<std::string>()] = line;
    if (value.is_object()) mark(value, line);
  }
}

int Document::line_of(const std::string& key, const std::string& text) const {
  auto found = lines_.find(key + "=" + text);
  if (found == lines_.end()) found = lines_.find(key);
  return found == lines_.end() ? 0 : found->second;
}

void apply_rigor(const std::string& rigor, Json& loop) {
  if (rigor.empty() || rigor == "vibe coding") return;
  const auto has_rule = [&](const char* on) {
    return loop.contains("transitions") &&
           std::ranges::any_of(loop["transitions"], [&](const Json& rule) { return rule["on"] == on; });
  };
  const auto add_rule = [&](const char* rule) { loop["transitions"].push_back(*base::parse_json(rule)); };
  if (!loop.value("doneWhen", Json()).empty() && !has_rule("fail"))
    add_rule(R"({"on": "fail", "do": [{"action": "reflect"}, {"action": "plan"}]})");
  if (has_rule("fail") && !has_rule("attempts"))
    add_rule(R"({"on": "attempts", "threshold": 8, "do": [{"action": "stop", "warn": "thrashing"}]})");
}

}  // namespace bulkhead::policy::loopflow
