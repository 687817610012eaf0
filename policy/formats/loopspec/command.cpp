#include "policy/formats/loopspec/command.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "policy/formats/loopspec/shell_script.h"

namespace bulkhead::policy::loopspec {
namespace {

// Linux takes 128 KiB in one variable. Values beyond this reach the shell on its standard input.
constexpr std::size_t kVariablesLimit = 100 << 10;

// Both count among a command's words.
struct ScriptPlace {
  std::size_t shell;
  std::size_t script;
};

bool names_a_shell(std::string_view path) {
  constexpr auto kShells =
      std::to_array<std::string_view>({"sh", "ash", "bash", "dash", "ksh", "mksh", "rbash", "yash", "zsh"});
  return std::ranges::count(kShells, path.substr(path.rfind('/') + 1)) > 0;
}

// A word that is one input and nothing else.
bool is_operators_command(const Template& word) {
  return word.holes.size() == 1 && base::trim(word.pieces.front() + word.pieces.back()).empty() &&
         word.holes.front().kind == Expression::Kind::reference &&
         word.holes.front().reference.front() == "inputs";
}

// With -c among its options, a shell's script is the first word after all of them, as in
// `bash -c -o pipefail SCRIPT`.
std::optional<std::size_t> script_of(const std::vector<Template>& words, std::size_t shell) {
  bool takes_script = false;
  bool in_options = true;
  std::size_t at = shell + 1;
  for (; in_options && at < words.size(); ++at) {
    const std::string& option = words[at].pieces.front();
    if (!option.starts_with('-') && !option.starts_with('+')) break;
    if (takes_script && !words[at].holes.empty()) break;
    in_options = option != "-" && option != "--";
    if (option == "--rcfile" || option == "--init-file") ++at;
    if (option.starts_with("--")) continue;
    takes_script = takes_script || option.find('c') != std::string::npos;
    at += std::ranges::count(option, 'o') + std::ranges::count(option, 'O');
  }
  return takes_script && at < words.size() ? std::optional(at) : std::nullopt;
}

// Another program may start the shell, as in `timeout 5 sh -c SCRIPT`. `program` is the first word's text.
std::optional<ScriptPlace> find_script(const std::vector<Template>& words, std::string_view program) {
  for (std::size_t shell = 0; shell < words.size(); ++shell) {
    if (!names_a_shell(shell == 0 ? program : words[shell].pieces.back())) continue;
    if (const auto script = script_of(words, shell))
      return is_operators_command(words[*script]) ? std::nullopt : std::optional(ScriptPlace{shell, *script});
  }
  return std::nullopt;
}

std::string without_nul(std::string text) {
  if (text.find('\0') != std::string::npos) throw Error("a command can't be given text that has a NUL byte");
  return text;
}

// --env is how a token reaches a loop, and others read the record.
std::string shown_word(const Template& word, const Scope& scope) {
  return word.fill([&](std::string_view, const Expression& hole) {
    for (const Reference& reference : hole.references()) {
      if (reference.front() == "env") return "${" + base::join(reference, ".") + "}";
    }
    return hole.evaluate(scope).text();
  });
}

// A program that starts the shell may withhold its variables and its input, so there the script sets them.
void add_script(CommandLine& command, const ShellScript& script, const Scope& scope, bool started_directly) {
  std::size_t room = started_directly ? kVariablesLimit : 0;
  std::string assignments;
  for (auto& [name, value] : script.variables(scope)) {
    if (value.size() < room) {
      room -= value.size();
      command.env[name] = without_nul(std::move(value));
    } else {
      extend(assignments, name + "=" + base::shell_quote(without_nul(std::move(value))) + "; ");
    }
  }
  if (started_directly && !assignments.empty())
    command.input = std::exchange(assignments, "eval \"$(cat)\"; ");
  command.argv.push_back(assignments + script.text());
  command.shown.push_back(script.text());
}

}  // namespace

Command::Command(Template cmd, std::optional<std::vector<Template>> args) {
  if (!args) words_ = {Template::parse("sh"), Template::parse("-c")};
  words_.push_back(std::move(cmd));
  if (args) std::ranges::move(*args, std::back_inserter(words_));
  // So that a script with a misplaced hole is found before the run starts.
  if (const auto place = find_script(words_, words_.front().pieces.back())) {
    const ShellScript checked(words_[place->script]);
  }
}

CommandLine Command::render(const Scope& scope) const {
  const auto place = find_script(words_, words_.front().render(scope));
  CommandLine command;
  for (std::size_t at = 0; at < words_.size(); ++at) {
    if (place && at == place->script) {
      add_script(command, ShellScript(words_[at]), scope, place->shell == 0);
    } else {
      command.argv.push_back(without_nul(words_[at].render(scope)));
      command.shown.push_back(shown_word(words_[at], scope));
    }
  }
  return command;
}

}  // namespace bulkhead::policy::loopspec
