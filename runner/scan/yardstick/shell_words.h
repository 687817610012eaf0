#pragma once

#include <string_view>
#include <vector>

#include "base/text.h"

namespace bulkhead::runner::yardstick {

struct ShellCommand {
  base::Strings words;  // without their quotes; variables are left as written
  // Whether its output is piped, saved or substituted, so that something else judges it.
  bool captured = false;
};

// The simple commands of a shell script, in the order in which they end.
std::vector<ShellCommand> shell_commands(std::string_view script);

// The shell text that `make` or `just` would run for these targets, or for the first if none is given.
std::string recipes_for(std::string_view makefile, base::Strings targets);

}  // namespace bulkhead::runner::yardstick
