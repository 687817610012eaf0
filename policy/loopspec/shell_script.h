#pragma once

#include <map>
#include <string>
#include <vector>

#include "policy/loopspec/template.h"

namespace bulkhead::policy::loopspec {

// How to start a program.
struct CommandLine {
  base::Strings argv;
  std::map<std::string, std::string> env;
  std::string input;
};

// A template for `sh -c`. No value is ever written into the script: each hole becomes a reference to a
// variable, and a shell does not parse what a variable holds. Reading the script's quotes only decides how
// the reference is spelt.
class ShellScript {
 public:
  // Throws Error for a hole where no value can go.
  explicit ShellScript(Template source);

  // Adds the script to the arguments, and its values to the rest. Throws Error for a value that has a NUL,
  // or that is in `$(( ))` and is no number.
  void add_to(CommandLine& command, const Scope& scope) const;

 private:
  Template source_;
  std::string text_;
  std::vector<bool> in_arithmetic_;  // for each hole
};

// A shell step's `cmd` and `args`.
class Command {
 public:
  Command() = default;
  // Without `args` the command is a script, and with them a program. Throws Error.
  Command(Template cmd, std::optional<std::vector<Template>> args);

  CommandLine render(const Scope& scope) const;

 private:
  std::vector<Template> before_;
  std::optional<ShellScript> script_;
  std::vector<Template> after_;
};

}  // namespace bulkhead::policy::loopspec
