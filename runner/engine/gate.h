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
  // A replay passes it unasked where the release that began the run did.
  bool unknown_to_earlier_releases = false;
};

struct GateAnswer {
  bool approved = false;
  std::string reviewer;
  std::string note;
};

// Puts the question to whoever is at the terminal; nothing if nobody is.
using Asker = std::function<std::optional<GateAnswer>(const std::string& question)>;

}  // namespace bulkhead::runner
