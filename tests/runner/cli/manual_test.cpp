// The manual's command lines name only commands and flags that exist.

#include <algorithm>
#include <cctype>
#include <utility>

#include <gmock/gmock.h>

#include "base/files.h"
#include "runner/cli/command_table.h"

namespace bulkhead::runner {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// Shell commands as lists of words. Quotes are kept, so that a quoted word never looks like a flag.
std::vector<base::Strings> commands_in(std::string_view script) {
  std::vector<base::Strings> commands(1);
  std::string word;
  char quote = 0;
  for (std::size_t at = 0; at <= script.size(); ++at) {
    char c = at < script.size() ? script[at] : '\n';
    if (quote != 0 || c == '\'' || c == '"') {
      quote = quote == 0 ? c : c == quote ? '\0' : quote;
      word += c;
      continue;
    }
    if (c == '#' && word.empty()) {
      at = std::min(script.find('\n', at), script.size());
      c = '\n';
    } else if (c == '\\' && script.substr(at + 1).starts_with('\n')) {
      ++at;
      c = ' ';
    }
    const bool ends_command = std::string_view("\n|;&").find(c) != std::string_view::npos;
    if (c != ' ' && !ends_command) {
      word += c;
    } else if (!word.empty()) {
      commands.back().push_back(std::exchange(word, {}));
    }
    if (ends_command) commands.emplace_back();
  }
  return commands;
}

// A page's shell blocks, indented examples and code spans.
base::Strings code_in(std::string_view page) {
  base::Strings pieces;
  bool fenced = false;
  for (const std::string_view part : base::split(page, '`')) {
    // A fence is three backticks, so code is every other part either way.
    if (std::exchange(fenced, !fenced)) {
      const bool is_block = part.ends_with('\n');
      std::string& code = pieces.emplace_back(is_block && !part.starts_with("sh\n") ? "" : part);
      if (!is_block) std::ranges::replace(code, '\n', ' ');
      continue;
    }
    for (const std::string_view line : base::lines(part)) {
      if (line.starts_with("    bulkhead ")) pieces.emplace_back(line);
    }
  }
  return pieces;
}

base::Strings flags_of(const Command& command) {
  Invocation call(command.name, "", {});
  call.stop_at_parse();
  EXPECT_THROW(command.run(call), Invocation::HelpShown);
  base::Strings names{"--help", "--help-all", "--json"};
  for (const auto& flag : call.flags()) names.insert(names.end(), {flag.name, flag.letter});
  return names;
}

// Pages also name a command without the program, as in `report --html`.
base::Strings arguments_of_bulkhead(const base::Strings& words) {
  const auto program = std::ranges::find_if(
      words, [](const std::string& word) { return word == "bulkhead" || word.ends_with("build/bulkhead"); });
  if (program != words.end()) return {program + 1, words.end()};
  return words.size() > 1 && find_command(words[0]) != nullptr && words[1].starts_with("--")
             ? words
             : base::Strings();
}

struct PageCheck {
  int commands = 0;
  base::Strings unknown;
};

PageCheck check_page(std::string_view page) {
  PageCheck check;
  for (const std::string& code : code_in(page)) {
    for (const base::Strings& words : commands_in(code)) {
      const base::Strings arguments = arguments_of_bulkhead(words);
      // Anything else stands for a command, or is a flag of the program's own.
      if (arguments.empty() || std::islower(static_cast<unsigned char>(arguments[0][0])) == 0) continue;
      if (arguments[0] == "help") continue;
      ++check.commands;
      const Command* command = find_command(arguments[0]);
      if (command == nullptr) {
        check.unknown.push_back(arguments[0]);
        continue;
      }
      const base::Strings known = flags_of(*command);
      for (std::string word : base::Strings(arguments.begin(), std::ranges::find(arguments, "--"))) {
        if (word.starts_with("[-")) word.erase(0, 1);
        word.resize(std::min(word.find_first_of("=]"), word.size()));
        if (word.starts_with('-') && word != "-" && std::ranges::count(known, word) == 0)
          check.unknown.push_back(arguments[0] + " " + word);
      }
    }
  }
  return check;
}

TEST(Manual, NamesOnlyCommandsAndFlagsThatExist) {
  const base::Path top = BULKHEAD_SOURCE_DIR;
  int commands = 0;
  for (const base::Path& folder : {top, top / "docs"}) {
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      const base::Path& file = entry.path();
      if (file.extension() != ".md") continue;
      const PageCheck check = check_page(base::read_file(file));
      EXPECT_THAT(check.unknown, IsEmpty()) << file;
      commands += check.commands;
    }
  }
  EXPECT_GT(commands, 80);
}

TEST(Manual, AMistakeIsFoundWhereverItStands) {
  const PageCheck check = check_page(
      "Use `bulkhead promot`, `diff [--stat]` or `report --pdf`.\n\n"
      "```sh\nmake | bulkhead run --check 'make --keep-going' \\\n  --agnet codex  # --comment\n"
      "bulkhead exec --work . -- ls --all\n```\n\n"
      "    bulkhead logs -f -x\n");
  EXPECT_THAT(check.unknown, ElementsAre("promot", "report --pdf", "run --agnet", "logs -x"));
}

}  // namespace
}  // namespace bulkhead::runner
