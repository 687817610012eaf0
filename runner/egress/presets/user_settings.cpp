#include "runner/egress/presets/user_settings.h"

#include <algorithm>
#include <sstream>

#include "base/text_file.h"
#include "policy/formats/loop_file/yaml.h"
#include "policy/halt.h"

namespace bulkhead::runner::presets {
namespace {

std::string unquoted(std::string_view word) {
  word = base::trim(word);
  if (word.starts_with('"') || word.starts_with('\''))
    return std::string(word.substr(1, word.find(word.front(), 1) - 1));
  return std::string(base::trim(word.substr(0, std::min(word.find(" #"), word.find(" ;")))));
}

std::string section_name(std::string_view line) {
  std::string name(line.substr(0, line.find(']')));
  std::erase_if(name, [](char c) { return c == '"' || c == '\'' || c == '[' || c == ' '; });
  return name + ".";
}

// Splits `a = "x", b = "y"` at the commas that are outside quotes.
base::Strings inline_members(std::string_view text) {
  base::Strings members(1);
  char quote = 0;
  for (const char c : text) {
    if (quote == 0 && c == '}') break;
    if (quote == 0 && c == ',') {
      members.emplace_back();
      continue;
    }
    if (c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    }
    members.back() += c;
  }
  return members;
}

void flatten(const policy::YamlNode& node, const std::string& key, std::map<std::string, std::string>& into) {
  if (node.is_scalar()) into[key] = node.kind == policy::YamlNode::Kind::null ? "" : node.text;
  std::size_t index = 0;
  for (const policy::YamlNode& item : node.items) {
    const std::string name = node.kind == policy::YamlNode::Kind::map ? item.key : std::to_string(index++);
    flatten(item, key.empty() ? name : key + "." + name, into);
  }
}

}  // namespace

void UserSettings::assign(const std::string& key, std::string_view value) {
  value = base::trim(value);
  if (!value.starts_with('{')) {
    values[key] = unquoted(value);
    return;
  }
  for (const std::string& member : inline_members(value.substr(1))) {
    if (const auto equals = member.find('='); equals != std::string::npos)
      values[key + "." + unquoted(member.substr(0, equals))] = unquoted(member.substr(equals + 1));
  }
}

void UserSettings::parse(std::string_view text) {
  std::string section, key;
  std::map<std::string, int> tables;
  for (const std::string_view raw : base::file_lines(text)) {
    const std::string_view line = base::trim(raw);
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    const auto separator = std::min(line.find('='), line.find(": "));
    if (line.starts_with('[')) {
      section = section_name(line);
      if (line.starts_with("[[")) section += std::to_string(tables[section]++) + ".";
    } else if (line.starts_with("http://") || line.starts_with("https://")) {
      values[key].append(" ").append(line);
    } else if (separator != std::string_view::npos) {
      key = section + unquoted(line.substr(0, separator));
      assign(key, line.substr(separator + 1));
    }
  }
}

void UserSettings::read(const base::Path& file) {
  parse(base::read_file_if_present(file).value_or(""));
}

void UserSettings::read_yaml(const base::Path& file) {
  const auto text = base::read_file_if_present(file);
  if (!text) return;
  policy::Diagnostics unshown;  // they might quote a password
  const auto document = policy::load_yaml(*text, unshown);
  if (!document) throw policy::UsageError(file.string() + " is not well-formed YAML; mend it");
  flatten(*document, "", values);
}

void UserSettings::expand_variables() {
  for (auto& [key, value] : values) value = with_variables(value);
}

std::string UserSettings::operator[](const std::string& key) const {
  const auto found = values.find(key);
  return found == values.end() ? "" : found->second;
}

base::Strings UserSettings::names_between(std::string_view prefix, std::string_view suffix) const {
  base::Strings names;
  for (const auto& [key, value] : values) {
    if (key.size() > prefix.size() + suffix.size() && key.starts_with(prefix) && key.ends_with(suffix))
      names.push_back(key.substr(prefix.size(), key.size() - prefix.size() - suffix.size()));
  }
  return names;
}

std::string with_variables(std::string_view text) {
  std::string expanded;
  for (;;) {
    const auto start = text.find("${");
    const auto end = text.find('}', start);
    if (end == std::string_view::npos) return expanded.append(text);
    std::string_view inside = text.substr(start + 2, end - start - 2);
    if (inside.starts_with("env.")) inside.remove_prefix(4);
    const auto dash = inside.find('-');
    expanded.append(text.substr(0, start));
    expanded += variable_or(std::string(inside.substr(0, inside.find_first_of(":-?"))),
                            std::string(dash == std::string_view::npos ? "" : inside.substr(dash + 1)));
    text.remove_prefix(end + 1);
  }
}

std::string variable_or(const std::string& name, const std::string& fallback) {
  const std::string value = base::env(name).value_or("");
  return value.empty() ? fallback : value;
}

std::string as_variable(std::string name) {
  for (char& c : name) {
    const auto letter = static_cast<unsigned char>(c);
    c = std::isalnum(letter) != 0 ? static_cast<char>(std::toupper(letter)) : '_';
  }
  return name;
}

base::Path home_folder() {
  return variable_or("HOME", "/");
}

base::Path config_folder() {
  return variable_or("XDG_CONFIG_HOME", home_folder() / ".config");
}

// The `default` entry is left alone: it was not written with this registry in mind.
Login netrc_login(const policy::Url& url) {
  const std::string text =
      base::read_file_if_present(variable_or("NETRC", home_folder() / ".netrc")).value_or("");
  std::istringstream words{std::string(base::without_bom(text))};
  std::map<std::string, std::string> entry;
  const auto is_wanted = [&] {
    const std::string machine = base::to_lower(entry["machine"]);
    return machine == url.endpoint.host.name() || machine == url.endpoint.text();
  };
  for (std::string word, value; words >> word;) {
    if (word.starts_with('#')) {
      std::getline(words, value);
      continue;
    }
    if (word == "machine" || word == "default") {
      if (is_wanted()) break;
      entry.clear();
    }
    if (word != "default" && words >> value) entry[word] = unquoted(value);
  }
  return is_wanted() ? Login::basic(entry["login"], entry["password"]) : Login();
}

}  // namespace bulkhead::runner::presets
