#pragma once

#include <string>
#include <vector>

#include "policy/formats/loopspec/template.h"

namespace bulkhead::policy::loopspec {

// A template for `sh -c`. No value is ever written into the script's text: each hole becomes a reference to
// a variable, and a shell does not parse what a variable holds. Reading the script's quotes only decides how
// the reference is spelt.
class ShellScript {
 public:
  struct Variable {
    std::string name;
    std::string value;
  };

  // Throws Error for a hole where no value can go.
  explicit ShellScript(Template source);

  const std::string& text() const { return text_; }
  // Those that the text refers to. Throws Error for a value that the shell's arithmetic might run.
  std::vector<Variable> variables(const Scope& scope) const;

 private:
  Template source_;
  std::string text_;
  std::vector<bool> in_arithmetic_;  // for each hole
};

}  // namespace bulkhead::policy::loopspec
