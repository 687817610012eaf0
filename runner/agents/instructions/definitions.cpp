#include "runner/agents/instructions/definitions.h"

#include <algorithm>

#include "policy/formats/loop_file/yaml.h"

namespace bulkhead::runner::instructions {
namespace {

using base::Json;
constexpr std::size_t npos = std::string_view::npos;
constexpr std::size_t kFrontMatterLimit = 64 << 10;

bool has_key(const base::Strings& keys, std::string_view key) {
  return std::ranges::find(keys, key) != keys.end();
}

// The front matter, which is taken off `text`.
std::string_view take_front_matter(std::string_view& text) {
  const auto lines = base::lines(text.substr(0, kFrontMatterLimit));
  const auto is_fence = [](std::string_view line) {
    return line.starts_with('-') && base::trim(line) == "---";
  };
  if (lines.empty() || !is_fence(lines.front())) return {};
  const auto closing = std::find_if(lines.begin() + 1, lines.end(), is_fence);
  if (closing == lines.end()) return {};
  const std::size_t first = text.find('\n') + 1;
  const std::size_t last = closing->begin() - text.begin();
  const std::string_view matter = text.substr(first, last - first);
  const std::size_t end = text.find('\n', last);
  text.remove_prefix(end == npos ? text.size() : end + 1);
  return matter;
}

std::optional<Json> yaml_map(std::string_view text) {
  policy::Diagnostics ignored;
  const auto root = policy::load_yaml(text, ignored);
  if (!root || root->kind != policy::YamlNode::Kind::map) return std::nullopt;
  return policy::to_json(*root);
}

// Agents forgive what YAML does not, above all a colon in a description. So each key gets its own chance.
Json settings_in(std::string_view matter) {
  if (auto whole = yaml_map(matter)) return std::move(*whole);
  base::Strings entries;
  for (const std::string_view line : base::lines(matter)) {
    if (entries.empty() || (!line.empty() && line.find_first_of(" \t-#") != 0)) entries.emplace_back();
    entries.back().append(line).append("\n");
  }
  Json settings = Json::object();
  for (const std::string& entry : entries) {
    if (const auto parsed = yaml_map(entry)) {
      settings.update(*parsed);
    } else if (const std::size_t colon = entry.find(':'); colon != npos && !entry.starts_with('#')) {
      settings[entry.substr(0, colon)] = base::trim(std::string_view(entry).substr(colon + 1));
    }
  }
  return settings;
}

// JSON is YAML too. Some parsers end a line at these characters, or the front matter at any three dashes.
std::string one_yaml_line(const Json& value) {
  std::string text = base::to_text(value);
  for (const auto& [raw, escaped] : {std::pair<std::string_view, std::string_view>{"\u2028", "\\u2028"},
                                     {"\u2029", "\\u2029"},
                                     {"\xc2\x85", "\\u0085"},
                                     {"---", "--\\u002d"}}) {
    for (std::size_t at = 0; (at = text.find(raw, at)) != npos;) text.replace(at, raw.size(), escaped);
  }
  return text;
}

// The length of the TOML or JSON string that `text` starts with; npos if it never ends.
std::size_t quoted_length(std::string_view text) {
  const char quote = text.front();
  const std::string fence(text.starts_with(std::string(3, quote)) ? 3 : 1, quote);
  for (std::size_t at = fence.size(); at < text.size(); ++at) {
    if (text[at] == '\n' && fence.size() == 1) break;
    if (text[at] == '\\' && quote == '"') {
      ++at;
    } else if (text.substr(at).starts_with(fence)) {
      // A long string may end in one or two quotes of its own.
      return fence.size() == 1 ? at + 1 : std::min({text.find_first_not_of(quote, at), at + 5, text.size()});
    }
  }
  return npos;
}

// Takes one TOML statement off `text`, and gives it without its comments.
std::optional<std::string> take_statement(std::string_view& text) {
  std::string statement;
  for (int depth = 0; !text.empty() && (depth > 0 || text.front() != '\n');) {
    const char first = text.front();
    std::size_t length = first == '"' || first == '\'' ? quoted_length(text) : 1;
    if (length == npos) return std::nullopt;
    if (first == '#') {
      length = std::min(text.find('\n'), text.size());
    } else {
      statement += text.substr(0, length);
    }
    if (first == '[' || first == '{') ++depth;
    if (first == ']' || first == '}') --depth;
    text.remove_prefix(length);
  }
  if (!text.empty()) text.remove_prefix(1);
  return std::string(base::trim(statement));
}

bool is_one_string(std::string_view value) {
  return value.find_first_of("\"'") == 0 && quoted_length(value) == value.size();
}

}  // namespace

std::string Definition::markdown() const {
  std::string text = settings.empty() ? "---\n{}\n" : "---\n";
  for (const auto& [key, value] : settings.items()) text += key + ": " + one_yaml_line(value) + "\n";
  return text + "---\n" + body;
}

Definition read_markdown(std::string_view text, const Keys& keys, bool may_grant) {
  text = base::without_bom(text);
  const Json given = settings_in(take_front_matter(text));
  Definition definition{.body = std::string(text)};
  for (const auto& [key, value] : given.items()) {
    // Neither says anything.
    if (value.is_null() || (key == "model" && value == "inherit")) continue;
    const bool granted =
        may_grant && has_key(keys.granting, key) && (value.is_object() || !keys.grants_are_maps);
    if (granted || has_key(keys.plain, key)) {
      definition.settings[key] = value;
    } else {
      definition.dropped.push_back(key);
    }
  }
  return definition;
}

std::optional<Definition> read_toml(std::string_view text, const Keys& keys) {
  text = base::without_bom(text);
  Definition definition;
  for (bool in_table = false; !text.empty();) {
    const auto statement = take_statement(text);
    if (!statement) return std::nullopt;
    if (statement->starts_with('[')) {
      in_table = true;
      definition.dropped.push_back(*statement);
    }
    if (in_table || statement->empty()) continue;
    const std::size_t equals = statement->find('=');
    if (equals == npos) return std::nullopt;
    const std::string key(base::trim(std::string_view(*statement).substr(0, equals)));
    const std::string_view value = base::trim(std::string_view(*statement).substr(equals + 1));
    if (has_key(keys.plain, key) && is_one_string(value)) {
      definition.body.append(key).append(" = ").append(value).append("\n");
    } else {
      definition.dropped.push_back(key);
    }
  }
  return definition;
}

Json read_loose_json(std::string_view text) {
  std::string strict;
  for (text = base::without_bom(text); !text.empty();) {
    std::size_t length = text.front() == '"' ? quoted_length(text) : 1;
    if (text.starts_with("//")) {
      length = text.find_first_of("\r\n");
    } else if (text.starts_with("/*")) {
      length = std::min(text.find("*/", 2), text.size()) + 2;
    } else if (!base::trim(text.substr(0, 1)).empty()) {
      if ((text.starts_with(']') || text.starts_with('}')) && strict.ends_with(',')) strict.pop_back();
      strict += text.substr(0, length);
    }
    text.remove_prefix(std::min(length, text.size()));
  }
  return base::parse_json(strict).value_or(Json());
}

}  // namespace bulkhead::runner::instructions
