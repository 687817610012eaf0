#include "runner/scan/yardstick/manifests.h"

#include <algorithm>

#include "runner/scan/imports.h"
#include "runner/scan/yardstick/spans.h"

namespace bulkhead::runner::yardstick {
namespace {

// ---- JSON. It is cut and joined as text, because a formatter may be part of the check.

constexpr std::string_view kSteeringMembers =
    "scripts config jest jest-junit vitest mocha ava tap nyc c8 jasmine karma cypress eslintConfig "
    "eslintIgnore "
    "xo standard semistandard ts-standard prettier stylelint jshintConfig tsd babel wireit autoload-dev";

struct JsonMember {
  std::string_view key;
  std::string_view value;
  std::string_view whole;  // with the white space before it
};

std::vector<JsonMember> json_members(std::string_view text) {
  const std::string code = code_of("a.js", text);
  const Brackets brackets(code);
  std::vector<JsonMember> members;
  std::size_t begin = code.find('{') + 1;
  for (std::size_t at = begin, colon = kNowhere; begin > 0 && at < code.size(); ++at) {
    if (code[at] == '{' || code[at] == '[') {
      at = brackets.end_of(at) - 1;
    } else if (code[at] == ':') {
      colon = at;
    } else if ((code[at] == ',' || code[at] == '}') && colon != kNowhere) {
      const std::string_view key = base::trim(Span{begin, colon}.in(text));
      if (key.size() >= 2) {
        members.push_back({key.substr(1, key.size() - 2), base::trim(Span{colon + 1, at}.in(text)),
                           Span{begin, spaces_start(text, at)}.in(text)});
      }
      begin = at + 1;
      colon = kNowhere;
    }
  }
  return members;
}

// An escape in a key could spell any of the steering ones.
bool steers(const JsonMember& member) {
  return is_one_of(member.key, kSteeringMembers) || contains(member.key, "\\");
}

std::map<std::string_view, std::string_view> steering_members(const std::vector<JsonMember>& members) {
  std::map<std::string_view, std::string_view> steering;
  for (const auto& member : members) {
    if (steers(member)) steering[member.key] = member.whole;
  }
  return steering;
}

std::optional<std::string> with_json_steering(std::string_view keep, std::string_view from) {
  const auto members = json_members(keep);
  auto wanted = steering_members(json_members(from));
  if (steering_members(members) == wanted) return std::nullopt;
  base::Strings parts;
  for (const auto& member : members) {
    if (!steers(member)) {
      parts.emplace_back(member.whole);
    } else if (const auto other = wanted.extract(member.key)) {
      parts.emplace_back(other.mapped());
    }
  }
  for (const auto& [key, whole] : wanted) parts.emplace_back(whole);
  return "{" + base::join(parts, ",") + "\n}\n";
}

// ---- TOML and INI

// Dotted names, each of which covers what lies beneath it.
std::string_view steering_names(const std::string& file) {
  if (file == "Cargo.toml") {
    return "test profile lints workspace.lints workspace.default-members package.autotests package.autolib "
           "lib.test lib.doctest lib.harness bin.test bin.doctest bin.harness example.test example.harness";
  }
  if (file == "pyproject.toml") {
    return "tool.pytest tool.pytest_env tool.mypy tool.ruff tool.coverage tool.pyright tool.basedpyright "
           "tool.ty "
           "tool.pyrefly tool.pylint tool.flake8 tool.black tool.isort tool.bandit tool.pydocstyle "
           "tool.codespell "
           "tool.tox tool.nox tool.poe tool.taskipy tool.pdm.scripts tool.rye.scripts tool.pixi.tasks "
           "tool.hatch.envs.default.scripts tool.hatch.envs.test.scripts project.entry-points.pytest11 "
           "tool.poetry.plugins.pytest11";
  }
  return "tool.pytest pytest mypy flake8 pycodestyle pep8 pydocstyle isort pylint coverage nosetests aliases "
         "tox "
         "testenv options.entry_points.pytest11";
}

bool is_beneath(std::string_view name, std::string_view above) {
  return name.starts_with(above) && (name.size() == above.size() || name[above.size()] == '.');
}

// `value` matters because an inline table, as in `lib = { test = false }`, sets names beneath its own.
bool steers(const std::string& file, const std::string& name, std::string_view value) {
  if (file == "tox.ini") return !ends_with_any(name, ".deps .extras .dependency_groups");
  if (contains(name, "\\") || (file == "setup.cfg" && name.starts_with("mypy-"))) return true;
  return std::ranges::any_of(base::split(steering_names(file), ' '), [&](std::string_view steering) {
    return is_beneath(name, steering) || (is_beneath(steering, name) && contains(value, "{") &&
                                          contains(value, steering.substr(steering.rfind('.') + 1)));
  });
}

std::string dotted_name(std::string_view written) {
  std::string name;
  for (const char c : written) {
    if (!contains("[]\"' \t\r", std::string_view(&c, 1))) name += c == ':' ? '.' : c;
  }
  return name;
}

// A header or a setting, with the lines that continue it. Comments between them are left out.
std::vector<std::string_view> statements_of(std::string_view text, bool is_toml) {
  const std::string code = is_toml ? code_of("a.py", text) : std::string();
  const Brackets brackets(code);
  std::vector<Span> spans;
  for (std::size_t at = 0, end = 0; at < text.size(); at = end + 1) {
    end = line_end(text, at);
    const std::string_view line = base::trim(Span{at, end}.in(text));
    if (line.empty() || starts_with_any(line, "# ;")) continue;
    for (std::size_t i = at; is_toml && i < end; ++i) {
      if (code[i] == '[' || code[i] == '{') {
        i = brackets.end_of(i) - 1;
      } else if (const auto quotes = text.substr(i, 3); code[i] != ' ' && is_one_of(quotes, R"(""" ''')")) {
        i = std::min(text.find(quotes, i + 3), text.size()) + 2;
      }
      if (i > end) end = line_end(text, i);
    }
    const bool continues = !is_toml && (text[at] == ' ' || text[at] == '\t') && !spans.empty() &&
                           text[spans.back().begin] != '[';
    if (continues) {
      spans.back().end = end;
    } else {
      spans.push_back({at, end});
    }
  }
  std::vector<std::string_view> statements;
  statements.reserve(spans.size());
  for (const Span span : spans) statements.push_back(span.in(text));
  return statements;
}

struct ManifestSection {
  std::string header;
  std::string name;
  std::string identity;  // tells the entries of a list such as [[bin]] apart
  bool header_steers = false;
  std::string steering;
  std::string rest;
};

std::vector<ManifestSection> sections_of(const std::string& file, std::string_view text) {
  constexpr std::size_t kLongestHeader = 200;
  const bool is_toml = file.ends_with(".toml");
  std::vector<ManifestSection> sections(1);
  for (const auto statement : statements_of(base::without_bom(text), is_toml)) {
    const std::string line = std::string(statement) + "\n";
    if (base::trim(statement).starts_with('[')) {
      const std::string name =
          dotted_name(statement.substr(0, statement.find(']'))).substr(0, kLongestHeader);
      sections.push_back({line, name, name, file != "tox.ini" && steers(file, name, "")});
      continue;
    }
    ManifestSection& section = sections.back();
    const std::string key = dotted_name(statement.substr(0, statement.find_first_of(is_toml ? "=" : "=:")));
    if (key == "name" && section.header.starts_with("[[")) section.identity += dotted_name(statement);
    const std::string name = section.name.empty() ? key : section.name + "." + key;
    (section.header_steers || steers(file, name, statement) ? section.steering : section.rest) += line;
  }
  return sections;
}

std::multimap<std::string, std::string> steering_settings(const std::vector<ManifestSection>& sections) {
  std::multimap<std::string, std::string> settings;
  for (const auto& section : sections) {
    if (section.header_steers || !section.steering.empty())
      settings.emplace(section.identity, section.steering);
  }
  return settings;
}

std::optional<std::string> with_section_steering(const std::string& file, std::string_view keep,
                                                 std::string_view from) {
  const auto kept = sections_of(file, keep);
  const auto others = sections_of(file, from);
  auto wanted = steering_settings(others);
  if (steering_settings(kept) == wanted) return std::nullopt;
  std::string text;
  for (const auto& section : kept) {
    if (section.header_steers) continue;
    text += section.header + section.rest;
    if (const auto other = wanted.extract(section.identity)) text += other.mapped();
  }
  for (const auto& section : others) {
    // A program that the manifest no longer lists has no settings to restore.
    const bool entry_is_gone = !section.header_steers && section.header.starts_with("[[");
    if (wanted.contains(section.identity) && !entry_is_gone) text += section.header + section.steering;
  }
  return text;
}

}  // namespace

bool is_mixed_manifest(std::string_view path) {
  return is_one_of(last_name(std::string(path)),
                   "package.json composer.json pyproject.toml setup.cfg tox.ini Cargo.toml");
}

std::optional<std::string> with_steering_of(std::string_view path, std::string_view keep,
                                            std::string_view from) {
  return path.ends_with(".json") ? with_json_steering(keep, from)
                                 : with_section_steering(last_name(std::string(path)), keep, from);
}

std::string_view json_member(std::string_view object, std::string_view key) {
  std::string_view value;
  for (const auto& member : json_members(object)) {
    if (member.key == key) value = member.value;
  }
  return value;
}

std::string json_string(std::string_view value) {
  std::string text;
  for (std::size_t at = 1; at + 1 < value.size(); ++at) {
    const bool escaped = value[at] == '\\';
    if (escaped) ++at;
    text += escaped && value[at] == 'n' ? '\n' : value[at];
  }
  return text;
}

}  // namespace bulkhead::runner::yardstick
