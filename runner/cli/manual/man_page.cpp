#include "runner/cli/manual/man_page.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "policy/halt.h"

namespace bulkhead::runner::manual {
namespace {

// roff would turn these into typographers' marks, which a shell does not take.
std::string roff(std::string_view text) {
  static const std::map<char, std::string_view> kEscapes{{'\\', "\\e"},  {'-', "\\-"},   {'\'', "\\(aq"},
                                                         {'"', "\\(dq"}, {'`', "\\(ga"}, {'~', "\\(ti"},
                                                         {'^', "\\(ha"}};
  std::string result = text.starts_with('.') ? "\\&" : "";
  for (const char& letter : text) {
    const auto escape = kEscapes.find(letter);
    result += escape == kEscapes.end() ? std::string_view(&letter, 1) : escape->second;
  }
  return result;
}

std::string man_entry(const Parameter& parameter) {
  std::string term =
      fmt::format("\\f{}{}\\fR", parameter.name.starts_with('-') ? 'B' : 'I', roff(parameter.name));
  if (!parameter.letter.empty()) term = "\\fB" + roff(parameter.letter) + "\\fR, " + term;
  if (!parameter.value.empty()) term += " \\fI" + roff(parameter.value) + "\\fR";
  return fmt::format(".TP\n{}{}\n{}\n", term, parameter.repeatable ? " ..." : "", roff(parameter.help));
}

// The flags under one heading of a command's help.
struct Section {
  std::string heading;
  std::vector<Parameter> flags;

  bool operator==(const Section&) const = default;
};

std::vector<Section> sections_of(const Description& command) {
  std::vector<Section> sections;
  for (const auto& flag : command.flags) {
    auto section = std::ranges::find(sections, flag.heading, &Section::heading);
    if (section == sections.end()) section = sections.insert(section, {flag.heading});
    section->flags.push_back(flag);
  }
  return sections;
}

// Several commands share whole sections, each of which is printed under the first that has it.
class SectionWriter {
 public:
  std::string write(const Section& section, std::string_view command) {
    std::string text;
    if (section.heading != "Options") {
      text = ".PP\n" + roff(section.heading) + ":\n";
      const auto earlier = std::ranges::find(written_, section, &Written::first);
      if (earlier != written_.end()) return text + "as for\n.BR " + roff(earlier->second) + " .\n";
      written_.emplace_back(section, command);
    }
    for (const auto& flag : section.flags) text += man_entry(flag);
    return text;
  }

 private:
  using Written = std::pair<Section, std::string_view>;
  std::vector<Written> written_;
};

std::string man_command(const Description& command, SectionWriter& writer) {
  std::string text = ".SS bulkhead " + roff(command.name);
  for (const auto& argument : command.arguments)
    text += fmt::format(" [{}{}]", roff(argument.name), argument.repeatable ? "..." : "");
  text += "\n" + roff(command.summary) + ".\n";
  for (const auto& argument : command.arguments) text += man_entry(argument);
  for (const auto& section : sections_of(command)) text += writer.write(section, command.name);
  // Filled, so that a long one wraps on a narrow terminal.
  text += ".PP\nFor example:\n.RS 2\n";
  for (const auto& line : command.examples) text += ".br\n" + roff(line) + "\n";
  return text + ".RE\n";
}

}  // namespace

std::string man_commands(const std::vector<Description>& commands) {
  std::string text;
  std::string_view heading;
  SectionWriter writer;
  for (const auto& command : commands) {
    if (command.heading != heading) {
      heading = command.heading;
      std::string title(heading);
      for (char& letter : title) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
      text += ".SH COMMANDS: " + roff(title) + "\n";
    }
    text += man_command(command, writer);
  }
  return text;
}

std::string man_common_flags() {
  std::string text;
  for (const auto& flag : common_flags()) text += man_entry(flag);
  return text;
}

std::string man_exit_statuses() {
  std::map<int, base::Strings> meanings{{policy::UsageError::kExitStatus, {"Wrong usage"}}};
  for (int index = 0; index <= static_cast<int>(policy::HaltReason::interrupted); ++index) {
    const auto reason = static_cast<policy::HaltReason>(index);
    meanings[policy::exit_status(reason)].emplace_back(policy::name(reason));
  }
  std::string text;
  for (const auto& [status, names] : meanings)
    text += fmt::format(".TP\n.B {}\n{}\n", status, base::join(names, ", "));
  return text;
}

}  // namespace bulkhead::runner::manual
