#pragma once

#include <functional>
#include <optional>
#include <string>

#include "policy/halt.h"

namespace bulkhead::runner {

// A point that a run does not pass without a person's answer.
struct Gate {
  std::string question;
  // What the run halts with while it waits. Only human_required gates are asked at a terminal.
  policy::HaltReason waiting = policy::HaltReason::human_required;
  // Set for a gate that 0.1.0 did not have, so that its runs replay.
  bool added_since_first_release = false;
};

struct GateAnswer {
  bool approved = false;
  std::string reviewer;
  std::string note;
};

// Puts the question to whoever is at the terminal; nothing if nobody is.
using Asker = std::function<std::optional<GateAnswer>(const std::string& question)>;

}  // namespace bulkhead::runner
