#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "policy/halt.h"

namespace bulkhead::policy {

// Both count from 1; 0 means unknown.
struct Position {
  int line = 0;
  int column = 0;
};

enum class Severity {
  error,    // the file is not valid
  refusal,  // the file is valid, but bulkhead will not run it as it stands
  warning,
};

// One finding about a loop file. The message names the key, the cause and the remedy.
struct Diagnostic {
  Severity severity = Severity::error;
  std::string code;
  std::string message;
  Position at;
  HaltReason halt = HaltReason::workspace_invalid;  // what `run` stops with
};

using Diagnostics = std::vector<Diagnostic>;

bool has_errors(const Diagnostics& diagnostics);
// FILE:LINE:COLUMN: MESSAGE
std::string describe(const Diagnostic& diagnostic, std::string_view file);

// "; did you mean `x`?" for the candidate that `word` is most likely a slip for; nothing if none is close.
std::string did_you_mean(std::string_view word, const base::Strings& candidates);
// A file's own words for a message: in backticks, on one line, and cut short if they are long.
std::string cite(std::string_view text);

}  // namespace bulkhead::policy
