#pragma once

#include <string>
#include <vector>

#include "runner/cli/manual/description.h"

// Each is the part of a shell's completion script that knows the commands. The rest is in deploy/manual.
namespace bulkhead::runner::manual {

std::string bash_commands(const std::vector<Description>& commands);
std::string zsh_commands(const std::vector<Description>& commands);
std::string fish_commands(const std::vector<Description>& commands);

}  // namespace bulkhead::runner::manual
