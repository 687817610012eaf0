#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "policy/formats/loopspec/template.h"

namespace bulkhead::policy::loopspec {

// How to start a program.
struct CommandLine {
  base::Strings argv;
  base::Strings shown;  // the same for the record, without the values of the operator's variables
  std::map<std::string, std::string> env;
  std::string input;
};

// A shell step's `cmd` and `args`. Each value is one argument, or a part of one. In the argument that a shell
// takes as its script, values stay text.
class Command {
 public:
  Command() = default;
  // Without `args` the command is a script, and with them a program. Throws Error.
  Command(Template cmd, std::optional<std::vector<Template>> args);

  // Throws Error for a value that can't be passed.
  CommandLine render(const Scope& scope) const;

 private:
  std::vector<Template> words_;
};

}  // namespace bulkhead::policy::loopspec
