#include "runner/cli/manual/completions.h"

#include <string_view>

#include <fmt/format.h>

namespace bulkhead::runner::manual {
namespace {

std::string backslashed(std::string_view text, std::string_view special) {
  std::string result;
  for (const char letter : text) {
    if (special.find(letter) != std::string_view::npos) result += '\\';
    result += letter;
  }
  return result;
}

// As the scripts' own functions take it: fixed words, and `+files` and the like for what they look up.
std::string offer_words(const Offer& offer) {
  base::Strings words = offer.words;
  if (offer.runs) words.emplace_back("+runs");
  if (offer.files) words.emplace_back("+files");
  if (offer.folders) words.emplace_back("+folders");
  if (offer.programs) words.emplace_back("+programs");
  return base::join(words, " ");
}

std::vector<Parameter> every_flag(const Description& command) {
  std::vector<Parameter> flags = common_flags();
  flags.insert(flags.end(), command.flags.begin(), command.flags.end());
  return flags;
}

std::string zsh_value(const std::string& label, const Offer& offer) {
  const std::string words = offer_words(offer);
  return fmt::format(":{}:{}", backslashed(label, ":"),
                     words.empty() ? " " : "{_bulkhead_offer " + words + "}");
}

std::string zsh_flag(const std::string& spelling, const Parameter& flag) {
  const bool takes_value = !flag.value.empty();
  return fmt::format("{}{}{}[{}]{}", flag.repeatable ? "*" : "", spelling, takes_value ? "=" : "",
                     backslashed(flag.help, "[]\\"), takes_value ? zsh_value(flag.value, flag.offer) : "");
}

std::string zsh_argument(const Parameter& argument) {
  if (argument.offer.programs) return "*:::command:_normal";
  return (argument.repeatable ? "*" : ":") + zsh_value(argument.name, argument.offer);
}

std::string fish_quote(std::string_view text) {
  return "'" + backslashed(text, "\\'") + "'";
}

std::string fish_value(const Offer& offer) {
  const std::string words = offer_words(offer);
  return words.empty() ? "" : " -a " + fish_quote("(__bulkhead_offer " + words + ")");
}

std::string fish_flag(const Parameter& flag) {
  return fmt::format("{}-l {}{} -d {}", flag.letter.empty() ? "" : "-s " + flag.letter.substr(1) + " ",
                     flag.name.substr(2), flag.value.empty() ? "" : " -x" + fish_value(flag.offer),
                     fish_quote(flag.help));
}

}  // namespace

std::string bash_commands(const std::vector<Description>& commands) {
  base::Strings names;
  std::string cases;
  for (const auto& command : commands) {
    names.emplace_back(command.name);
    base::Strings flags;
    base::Strings values;
    for (const auto& flag : every_flag(command)) {
      flags.push_back(flag.name);
      if (!flag.value.empty()) values.push_back(fmt::format("[{}]='{}'", flag.name, offer_words(flag.offer)));
    }
    cases += fmt::format("    {})\n      flags='{}'\n      values=({})\n      argument='{}'\n      ;;\n",
                         command.name, base::join(flags, " "), base::join(values, " "),
                         command.arguments.empty() ? "" : offer_words(command.arguments.front().offer));
  }
  return fmt::format("  commands='{}'\n  case $1 in\n{}  esac\n", base::join(names, " "), cases);
}

std::string zsh_commands(const std::vector<Description>& commands) {
  std::string names;
  std::string cases;
  for (const auto& command : commands) {
    names += fmt::format("    {}\n", base::shell_quote(fmt::format("{}:{}", command.name, command.summary)));
    cases += fmt::format("    {}) specs=(\n", command.name);
    const auto add = [&](const std::string& spec) { cases += "      " + base::shell_quote(spec) + "\n"; };
    for (const auto& flag : every_flag(command)) {
      add(zsh_flag(flag.name, flag));
      if (!flag.letter.empty()) add(zsh_flag(flag.letter, flag));
    }
    for (const auto& argument : command.arguments) add(zsh_argument(argument));
    cases += "    ) ;;\n";
  }
  return fmt::format("  summaries=(\n{}  )\n  case $1 in\n{}  esac\n", names, cases);
}

std::string fish_commands(const std::vector<Description>& commands) {
  std::string text;
  for (const auto& command : commands) {
    text += fmt::format("\ncomplete -c bulkhead -n __bulkhead_needs_command -a {} -d {}\n", command.name,
                        fish_quote(command.summary));
    const std::string start = fmt::format("complete -c bulkhead -n '__bulkhead_command_is {}'", command.name);
    for (const auto& flag : every_flag(command)) text += start + " " + fish_flag(flag) + "\n";
    for (const auto& argument : command.arguments) {
      if (argument.offer != Offer{}) text += start + fish_value(argument.offer) + "\n";
    }
  }
  return text;
}

}  // namespace bulkhead::runner::manual
