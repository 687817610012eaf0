#include "runner/session/operator_defaults.h"

#include <algorithm>
#include <system_error>

#include "base/system.h"
#include "base/text_file.h"
#include "policy/formats/loop_file/yaml.h"
#include "runner/session/given_settings.h"
#include "runner/session/values.h"

namespace bulkhead::runner {
namespace {

using policy::Setting;
using policy::UsageError;
using policy::YamlNode;

// These flags of `run` are no settings: they say which run is meant, or give consent to one.
const base::Strings kNeverDefaults{"--workdir", "--repo",   "--branch", "--no-repo", "--run-id",
                                   "--trust",   "--detach", "--once",   "--execute", "--confirm"};

bool listed(const base::Strings& words, const std::string& word) {
  return std::ranges::find(words, word) != words.end();
}

std::string flag_for(std::string key) {
  std::ranges::replace(key, '_', '-');
  return "--" + key;
}

const Setting& find_default(const std::string& key) {
  const std::string name = flag_for(key);
  const std::string for_one_run = name + " is for one run; give it on the command line";
  if (listed(kNeverDefaults, name)) throw UsageError(for_one_run);
  base::Strings keys{"dirty"};
  for (const Setting& setting : policy::all_settings()) {
    if (!setting.is_flag_of_run()) continue;
    if (setting.flag.name == name && setting.scope == policy::Scope::one_run) throw UsageError(for_one_run);
    if (setting.flag.name == name) return setting;
    keys.push_back(setting.spelling().substr(2));
  }
  throw UsageError("`run` has no such flag" + policy::did_you_mean(key, keys));
}

// A relative path would mean something else in every repository.
std::string fixed_path(const std::string& text) {
  const auto home = base::env("HOME");
  if (home && text.starts_with("~/")) return *home + text.substr(1);
  if (!text.starts_with('/')) throw UsageError("start the path with / or ~/");
  return text;
}

void set_default(const Setting& setting, const YamlNode& value, policy::RunSettings& settings) {
  const bool repeatable = setting.place.type == policy::Type::list;
  if (value.kind == YamlNode::Kind::list && repeatable) {
    for (const auto& item : value.items) set_default(setting, item, settings);
  } else if (!value.is_scalar() || value.kind == YamlNode::Kind::null) {
    throw UsageError(repeatable ? "give a value, or a list of them" : "give one value");
  } else if (setting.place.type == policy::Type::boolean) {
    if (!value.boolean().has_value()) throw UsageError("say true or false");
    if (value.boolean() == true) set_from_text(setting, "", settings);
  } else {
    const bool is_path = listed({"PATH", "FILE", "DIR"}, setting.flag.value);
    set_from_text(setting, is_path ? fixed_path(value.text) : value.text, settings);
  }
}

// The YAML reader refuses such bytes too, but can't say whose value they are.
void require_utf8_values(std::string_view text, const base::Path& path) {
  std::string key;
  int number = 0;
  for (const std::string_view line : base::file_lines(text)) {
    ++number;
    if (line.find_first_of(" -#") != 0 && !line.empty()) key = line.substr(0, line.find(':'));
    try {
      policy::require_utf8(line);
    } catch (const UsageError& error) {
      throw UsageError(path.string() + ":" + std::to_string(number) + ": " + policy::cite(key) + ": " +
                       error.what());
    }
  }
}

YamlNode load_defaults(const base::Path& path) {
  std::string text;
  try {
    text = base::read_file_if_present(path).value_or("");
  } catch (const std::system_error& error) {
    throw UsageError("can't read " + path.string() + ": " + error.code().message());
  }
  policy::Diagnostics problems;
  auto root = policy::load_yaml(text, problems);
  if (!root) require_utf8_values(text, path);
  if (!root) throw UsageError(describe(problems.front(), path.native()));
  if (root->kind != YamlNode::Kind::map && root->kind != YamlNode::Kind::null)
    throw UsageError(path.string() + ": write one flag a line without its dashes, as in `memory: 8g`");
  return std::move(*root);
}

}  // namespace

std::string apply_operator_defaults(policy::RunSettings& settings, const base::Strings& passed_over) {
  const base::Path path = base::config_dir() / "config.yml";
  const YamlNode root = load_defaults(path);
  std::string dirty;
  base::Strings names;
  for (const auto& member : root.items) names.push_back(flag_for(member.key));
  for (const auto& member : root.items) {
    try {
      if (std::ranges::count(names, flag_for(member.key)) > 1)
        throw UsageError("it is given twice; keep one");
      if (member.key == "dirty") {
        dirty = dirty_value(member.text);
        continue;
      }
      const Setting& setting = find_default(member.key);
      if (setting.scope == policy::Scope::provider && !listed(names, "--model-provider"))
        throw UsageError("add `model-provider`, to say whose it is");
      if (!setting.among(passed_over)) set_default(setting, member, settings);
    } catch (const UsageError& error) {
      const std::string message = policy::cite(member.key) + ": " + error.what();
      throw UsageError(policy::describe({.message = message, .at = member.key_at}, path.native()));
    }
  }
  return dirty;
}

}  // namespace bulkhead::runner
