#pragma once

#include <optional>
#include <string>

#include "runner/engine/gate.h"

// Questions for the person at the terminal.
namespace bulkhead::runner {

// Nothing unless a person at this process's terminal answers yes or no.
std::optional<GateAnswer> ask_at_terminal(const std::string& question);
// Asks once. Anything but yes is no, and so is having no terminal.
bool agreed_at_terminal(const std::string& question);

// Whether standard input is this process's terminal, and nobody has taken it over for single keys.
bool terminal_gives_lines();
// A whole line that waits there, if any. It never blocks.
std::optional<std::string> typed_line();
void discard_typed_input();

}  // namespace bulkhead::runner
