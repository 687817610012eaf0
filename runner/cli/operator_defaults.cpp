#include "runner/cli/operator_defaults.h"

#include <algorithm>
#include <system_error>

#include "base/system.h"
#include "policy/formats/loop_file/yaml.h"

namespace bulkhead::runner {
namespace {

using policy::UsageError;
using policy::YamlNode;

// These say which run is meant, or give consent to one.
const base::Strings kNeverDefaults{"--workdir", "--repo", "--branch",  "--no-repo", "--run-id",  "--trust",
                                   "--detach",  "--once", "--execute", "--confirm", "--push-to", "--open-pr"};
// These belong to one provider, so they must not follow a loop file's choice of another.
const base::Strings kProviderFlags{"--model-endpoint", "--key-env", "--mint-cmd", "--revoke-cmd", "--mint"};

bool listed(const base::Strings& words, const std::string& word) {
  return std::ranges::find(words, word) != words.end();
}

std::string flag_for(std::string key) {
  std::ranges::replace(key, '_', '-');
  return "--" + key;
}

const Invocation::Flag& find_default(const Invocation& call, const std::string& key) {
  const std::string name = flag_for(key);
  if (listed(kNeverDefaults, name)) throw UsageError(name + " is for one run; give it on the command line");
  base::Strings keys;
  for (const auto& flag : call.flags()) {
    if (flag.name == name) return flag;
    if (flag.name.starts_with("--")) keys.push_back(flag.name.substr(2));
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

void set_default(const Invocation::Flag& flag, const YamlNode& value) {
  if (value.kind == YamlNode::Kind::list && flag.repeatable) {
    for (const auto& item : value.items) set_default(flag, item);
  } else if (!value.is_scalar() || value.kind == YamlNode::Kind::null) {
    throw UsageError(flag.repeatable ? "give a value, or a list of them" : "give one value");
  } else if (flag.value.empty()) {
    if (!value.boolean().has_value()) throw UsageError("say true or false");
    if (value.boolean() == true) flag.set("");
  } else {
    flag.set(flag.value == "PATH" || flag.value == "FILE" ? fixed_path(value.text) : value.text);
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
  if (!root) throw UsageError(describe(problems.front(), path.native()));
  if (root->kind != YamlNode::Kind::map && root->kind != YamlNode::Kind::null)
    throw UsageError(path.string() + ": write one flag a line without its dashes, as in `memory: 8g`");
  return std::move(*root);
}

}  // namespace

void apply_operator_defaults(const Invocation& call, const base::Strings& passed_over) {
  const base::Path path = base::config_dir() / "config.yml";
  const YamlNode root = load_defaults(path);
  base::Strings names;
  for (const auto& member : root.items) names.push_back(flag_for(member.key));
  for (const auto& member : root.items) {
    try {
      const auto& flag = find_default(call, member.key);
      if (std::ranges::count(names, flag.name) > 1) throw UsageError("it is given twice; keep one");
      if (listed(kProviderFlags, flag.name) && !listed(names, "--model-provider"))
        throw UsageError("add `model-provider`, to say whose it is");
      if (!flag.among(passed_over)) set_default(flag, member);
    } catch (const UsageError& error) {
      const std::string message = policy::cite(member.key) + ": " + error.what();
      throw UsageError(policy::describe({.message = message, .at = member.key_at}, path.native()));
    }
  }
}

}  // namespace bulkhead::runner
