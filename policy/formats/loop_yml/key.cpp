#include "policy/formats/loop_yml/key.h"

#include <algorithm>

#include "policy/net/rule.h"

namespace bulkhead::policy {

const base::Json& KeyUse::other(std::string_view path) const {
  static const base::Json absent;
  const base::Json* found = find_value(file, path);
  return found == nullptr ? absent : *found;
}

void KeyUse::into(Duration& setting) const {
  setting = parse_duration(text()).value_or(setting);
}

void KeyUse::into(HaltReason& setting) const {
  setting = parse_halt_reason(text()).value_or(setting);
}

void KeyUse::into_nonempty(base::Strings& setting) const {
  if (value.empty()) throw UsageError("name at least one, or leave the key out");
  into(setting);
}

void KeyUse::add_to(base::Strings& setting) const {
  for (const auto& item : value) setting.push_back(item);
}

void KeyUse::request_hosts(Request::Kind kind) const {
  for (const std::string host : value) {
    try {
      Rule::parse(host);
    } catch (const UsageError& error) {
      throw UsageError(cite(host) + ": " + error.what());
    }
    requests.push_back({kind, host});
  }
}

std::string key_path(const std::string& block, const std::string& name) {
  return block.empty() || name.empty() ? block + name : block + "." + name;
}

Keys within(const std::string& block, Keys keys) {
  for (auto& key : keys) key.path = key_path(block, key.path);
  return keys;
}

Keys joined(std::initializer_list<Keys> parts) {
  Keys all;
  for (const auto& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

bool is_relative_path(std::string_view path) {
  return !path.starts_with('/') && !path.starts_with('~') &&
         std::ranges::count(base::split(path, '/'), "..") == 0;
}

std::string repository_path(const std::string& path) {
  if (!is_relative_path(path)) throw UsageError(cite(path) + " must be a relative path with no `..`");
  return path;
}

const Keys& loop_yml_keys() {
  static const Keys keys = joined({loop_keys(), check_keys(), isolation_keys(), oversight_keys()});
  return keys;
}

const Key* find_key(std::string_view path) {
  const auto found = std::ranges::find(loop_yml_keys(), path, &Key::path);
  return found == loop_yml_keys().end() ? nullptr : &*found;
}

base::Strings keys_within(const std::string& block) {
  const std::string prefix = block.empty() ? "" : block + ".";
  base::Strings names;
  for (const auto& key : loop_yml_keys()) {
    if (!key.path.starts_with(prefix)) continue;
    const std::string name =
        key.path.substr(prefix.size(), key.path.find('.', prefix.size()) - prefix.size());
    if (std::ranges::find(names, name) == names.end()) names.push_back(name);
  }
  return names;
}

const base::Json* find_value(const base::Json& file, std::string_view path) {
  const base::Json* value = &file;
  for (const auto name : base::split(path, '.')) {
    const auto member = value->find(std::string(name));
    if (member == value->end()) return nullptr;
    value = &*member;
  }
  return value;
}

}  // namespace bulkhead::policy
