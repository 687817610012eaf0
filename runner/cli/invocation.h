#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/json_fwd.h"
#include "base/text.h"

namespace bulkhead::runner {

// One call of one command: its arguments, and what it has to say. A command declares its flags, calls
// parse(), does its work and returns the exit status. It may throw policy::Halt or policy::UsageError.
class Invocation {
 public:
  // Throws policy::UsageError for a bad value; the flag's name is added to the message.
  using Setter = std::function<void(const std::string&)>;

  // Thrown by parse() once it has printed the help, or under stop_at_parse().
  struct HelpShown {};

  // A flag or argument, as it was declared.
  struct Flag {
    std::string name;
    std::string value;  // what the help calls its value; empty for a flag that takes none
    std::string heading;
    std::string help;
    Setter set;          // empty for the words that positionals() takes
    std::string letter;  // its short spelling, such as "-f"
    bool repeatable = false;
    base::Strings given;  // on the command line

    bool positional() const { return !name.starts_with('-'); }
    bool among(const base::Strings& names_or_headings) const;
  };

  Invocation(std::string_view command, std::string_view summary, base::Strings arguments);
  ~Invocation();

  // The heading in the help for the flags that follow.
  void group(const std::string& heading);
  void flag(const std::string& name, bool& target, const std::string& help);
  void option(const std::string& name, const std::string& value, std::string& target,
              const std::string& help);
  void option(const std::string& name, const std::string& value, const Setter& set, const std::string& help);
  // Repeatable.
  void list(const std::string& name, const std::string& value, base::Strings& target,
            const std::string& help);
  void list(const std::string& name, const std::string& value, const Setter& add, const std::string& help);
  void positional(const std::string& name, std::string& target, const std::string& help);
  void positionals(const std::string& name, base::Strings& target, const std::string& help);
  void examples(const std::string& text);
  // For a command with many flags: --help shows these, in this order, and --help-all every one.
  void usual_flags(base::Strings names);
  // Flags take effect in the order of their declaration. This runs at its own place in that order.
  void between_flags(const std::function<void()>& action);
  void parse();
  // Makes parse() check the words' form and end the command there, before any flag takes effect.
  void stop_at_parse();

  const std::deque<Flag>& flags() const;
  const std::string& examples() const;
  // Whether the command line has that flag. Known before any takes effect.
  bool given(std::string_view name) const;

  const base::Strings& arguments() const;
  bool json() const;
  // The command's own members of the --json object.
  base::Json& result();
  // Standard output, except under --json. Untrusted text must have been through base::printable.
  // False once nobody reads it, which is no error.
  bool print(std::string_view text) const;
  // Goes to standard error, and into "errors".
  void error(const std::string& message);
  // Into "errors" alone, for what has been shown already.
  void note_error(const std::string& message);
  // Under --json, prints the object.
  void finish(int exit_status);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// A line on standard error, made safe for a terminal.
void tell(std::string_view message);

}  // namespace bulkhead::runner
