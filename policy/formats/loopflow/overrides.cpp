#include "policy/formats/loopflow/overrides.h"

#include <algorithm>

namespace bulkhead::policy::loopflow {
namespace {

using base::Json;

std::vector<Json> overrides_of(const Source& source, std::string_view kind) {
  std::vector<Json> entries;
  for (const Json& entry : source.config.value("useOverrides", Json::array())) {
    if (entry.value("kind", "stage") == kind) entries.push_back(entry);
  }
  return entries;
}

void report_on(Source& source, const Json& entry, Severity severity, const std::string& message) {
  source.document.report(severity, "useOverrides", message,
                         source.document.line_of("target", entry["target"]));
}

void merge_into(Json& value, const Json& patch) {
  for (const auto& [key, member] : patch.items()) {
    // What the text said beyond the IR goes with the member that it belongs to.
    value.erase("@" + key);
    if (member.is_object() && value.contains(key)) {
      merge_into(value[key], member);
    } else {
      value[key] = member;
    }
  }
}

std::vector<std::pair<std::string, Json*>> named_loops(Source& source) {
  std::vector<std::pair<std::string, Json*>> loops;
  for (Json& definition : source.definitions) {
    if (definition["kind"] == "loop" && definition.value("name", Json()).is_string())
      loops.emplace_back(definition.value("name", ""), &definition);
    if (definition["kind"] != "pipeline") continue;
    for (Json& stage : definition["stages"]) loops.emplace_back(stage.value("name", ""), &stage["loop"]);
  }
  return loops;
}

}  // namespace

void override_config(Source& source) {
  for (const Json& entry : overrides_of(source, "config")) {
    const std::string key = entry["patch"].value("key", entry.value("target", ""));
    if (key == "use" || key == "useOverrides") {
      report_on(source, entry, Severity::refusal, cite(key) + " can't be overridden; set it in `config`");
    } else {
      source.config[key] = entry["patch"]["value"];
    }
  }
}

void override_stages(Source& source) {
  // A preset that could not be read has been reported.
  if (source.definitions.empty()) return;
  const auto loops = named_loops(source);
  base::Strings names;
  for (const auto& [name, loop] : loops) names.push_back(name);
  for (const Json& entry : overrides_of(source, "stage")) {
    const std::string target = entry["target"];
    const Json patch = entry.value("patch", Json::object());
    if (std::ranges::count(names, target) == 0) {
      report_on(source, entry, Severity::refusal,
                "there is no stage " + cite(target) + " to override" + did_you_mean(target, names));
    } else if (patch.empty()) {
      report_on(source, entry, Severity::warning, "the override of " + cite(target) + " has no `patch`");
    }
    for (const auto& [name, loop] : loops) {
      if (name == target) merge_into(*loop, patch);
    }
  }
}

}  // namespace bulkhead::policy::loopflow
