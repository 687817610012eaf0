#include "runner/scan/yardstick/shell_words.h"

#include <algorithm>
#include <utility>

#include "runner/scan/yardstick/spans.h"

namespace bulkhead::runner::yardstick {
namespace {

class ShellSplitter {
 public:
  std::vector<ShellCommand> split(std::string_view script) && {
    for (std::size_t at = 0; at < script.size(); ++at) at += take(script.substr(at));
    while (!outer_.empty()) close_substitution();
    end_command();
    return std::move(commands_);
  }

 private:
  struct Level {
    ShellCommand command;
    std::string word;
    char quote = 0;
  };

  // Returns how many more characters than one it has used.
  std::size_t take(std::string_view rest) {
    const char c = rest[0];
    if (c == '\\' && now_.quote != '\'' && rest.size() > 1) {
      if (rest[1] != '\n') now_.word += rest[1];
      return 1;
    }
    if (rest.starts_with("$(") && now_.quote != '\'') {
      outer_.push_back(std::exchange(now_, {}));
      return 1;
    }
    if (now_.quote != 0 ? c == now_.quote : c == '"' || c == '\'') {
      now_.quote = now_.quote != 0 ? '\0' : c;
      return 0;
    }
    if (now_.quote == 0) return take_unquoted(rest);
    now_.word += c;
    return 0;
  }

  std::size_t take_unquoted(std::string_view rest) {
    const char c = rest[0];
    if (c == '#' && now_.word.empty()) return line_end(rest, 0) - 1;
    if (starts_with_any(rest, "&& ||")) {
      end_command();
      return 1;
    }
    if (rest.starts_with(">&")) return 1;
    if (c == '|' || (c == '>' && now_.word != "2" && !contains(rest.substr(0, 12), "/dev/")))
      now_.command.captured = true;
    if (c == ')' && !outer_.empty()) {
      close_substitution();
    } else if (starts_with_any(rest, "\n ; & | ( ) `")) {
      end_command();
    } else if (c == ' ' || starts_with_any(rest, "\t \r < >")) {
      end_word();
    } else {
      now_.word += c;
    }
    return 0;
  }

  void end_word() {
    if (!now_.word.empty()) now_.command.words.push_back(std::exchange(now_.word, {}));
  }

  void end_command() {
    end_word();
    now_.command.captured = now_.command.captured || !outer_.empty();
    if (!now_.command.words.empty()) commands_.push_back(std::move(now_.command));
    now_.command = {};
  }

  void close_substitution() {
    end_command();
    now_ = std::move(outer_.back());
    outer_.pop_back();
    now_.word += '$';
  }

  Level now_;
  std::vector<Level> outer_;
  std::vector<ShellCommand> commands_;
};

using MakeVariables = std::map<std::string, std::string, std::less<>>;

// One pass only: a value was expanded when it was set, and is cut so that doubling it can't fill the memory.
std::string expanded(std::string_view text, const MakeVariables& variables) {
  constexpr std::size_t kMostGrowth = 2048;
  std::string out;
  for (std::size_t at = 0; at < text.size() && out.size() < text.size() + kMostGrowth; ++at) {
    const std::string_view rest = text.substr(at);
    const auto known = starts_with_any(rest, "$( ${") ? variables.find(word_at(rest, 2)) : variables.end();
    if (known != variables.end()) {
      out += known->second;
      at += known->first.size() + 2;
    } else {
      out += rest[0];
      if (rest.starts_with("$$")) ++at;
    }
  }
  return out;
}

struct MakeRule {
  base::Strings targets;
  base::Strings needs;
  std::string recipe;
};

base::Strings make_names(std::string_view text) {
  const auto words = path_words(text);
  return {words.begin(), words.end()};
}

std::vector<MakeRule> make_rules(std::string_view makefile) {
  constexpr std::size_t kMostLines = 5000;
  MakeVariables variables{{"MAKE", "make"}, {"CC", "cc"}, {"CXX", "c++"}, {"SHELL", "sh"}};
  std::vector<MakeRule> rules;
  auto lines = base::lines(makefile);
  lines.resize(std::min(lines.size(), kMostLines));
  std::string whole;
  for (const auto part : lines) {
    whole += part;
    if (whole.ends_with('\\')) {
      whole.back() = ' ';
      continue;
    }
    const std::string written = std::exchange(whole, {});
    const std::string line = expanded(written, variables);
    const std::size_t sign = line.find_first_of(":=#");
    if (!indent_of(line).empty()) {
      const std::size_t command = line.find_first_not_of(" \t@-+");
      // Each line has a shell of its own, so a `cd` does not outlast it.
      if (!rules.empty() && command != kNowhere) rules.back().recipe += line.substr(command) + "\ncd\n";
    } else if (sign == kNowhere || line[sign] == '#') {
      continue;
    } else if (line[sign] == '=' || line.substr(sign).starts_with(":=")) {
      variables[std::string(word_at(line, 0))] = base::trim(line.substr(line.find('=') + 1));
    } else {
      const std::size_t semicolon = std::min(line.find(';', sign), line.size());
      rules.push_back({make_names(line.substr(0, sign)), make_names(Span{sign, semicolon}.in(line)),
                       line.substr(semicolon) + "\n"});
    }
  }
  return rules;
}

}  // namespace

std::vector<ShellCommand> shell_commands(std::string_view script) {
  return ShellSplitter().split(script);
}

std::string recipes_for(std::string_view makefile, base::Strings targets) {
  const std::vector<MakeRule> rules = make_rules(makefile);
  std::multimap<std::string, std::size_t> by_target;
  for (std::size_t at = 0; at < rules.size(); ++at) {
    for (const auto& target : rules[at].targets) {
      by_target.emplace(target, at);
      if (targets.empty() && !target.starts_with('.')) targets.push_back(target);
    }
  }
  std::vector<bool> done(rules.size());
  std::string script;
  while (!targets.empty()) {
    const std::string target = std::move(targets.back());
    targets.pop_back();
    while (const auto entry = by_target.extract(target)) {
      if (done[entry.mapped()]) continue;
      done[entry.mapped()] = true;
      const MakeRule& rule = rules[entry.mapped()];
      // A recipe often names its sources only as $^, so they are handed to a compiler here.
      script += rule.recipe + "cc " + base::join(rule.needs, " ") + "\n";
      targets.insert(targets.end(), rule.needs.begin(), rule.needs.end());
    }
  }
  return script;
}

}  // namespace bulkhead::runner::yardstick
