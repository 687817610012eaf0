#pragma once

#include <map>
#include <string>

#include "policy/formats/loopflow/reader.h"

namespace bulkhead::policy::loopflow {

using Neighbours = std::map<std::string, std::string>;

inline const std::string kLoop = "loop \"x\":\n  goal: g\n  allow edits automatically\n  check: true\n";

inline NeighbourReader reader_of(const Neighbours& files) {
  return [files](const std::string& path) {
    return files.contains(path) ? std::optional(files.at(path)) : std::nullopt;
  };
}

inline Reading reading_of(const std::string& text, const Neighbours& others = {},
                          const std::string& name = "a.loop") {
  return read_loop_file(name, text, reader_of(others));
}

// "LINE: MESSAGE", one a line.
inline std::string findings(const Reading& reading, Severity severity) {
  std::string text;
  for (const Diagnostic& found : reading.diagnostics) {
    if (found.severity == severity) text += std::to_string(found.at.line) + ": " + found.message + "\n";
  }
  return text;
}

inline std::string errors(const std::string& text) {
  return findings(reading_of(text), Severity::error);
}

inline std::string refusals(const std::string& text, const Neighbours& others = {}) {
  return findings(reading_of(text, others), Severity::refusal);
}

inline std::string warnings(const std::string& text, const Neighbours& others = {}) {
  return findings(reading_of(text, others), Severity::warning);
}

}  // namespace bulkhead::policy::loopflow
