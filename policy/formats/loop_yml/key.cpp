#include "policy/formats/loop_yml/key.h"

#include <algorithm>

#include "policy/net/rule.h"
#include "policy/path_spelling.h"
#include "policy/settings/setting.h"

namespace bulkhead::policy {
namespace {

ValueType value_type_of(const Setting& setting) {
  const Range& range = setting.range;
  switch (setting.place.type) {
    case Type::boolean:
      return takes::boolean();
    case Type::whole:
      return range.given() ? takes::integer(range.least, range.most) : takes::integer(1);
    case Type::number:
      return range.given() ? takes::number(range.least, range.most) : takes::dollars();
    case Type::duration:
      return takes::duration();
    case Type::list:
      return (setting.key.words == nullptr ? takes::text() : takes::word(*setting.key.words)).many();
    case Type::text:
      break;
  }
  return takes::text();
}

void lower_setting(const Setting& setting, KeyUse& k) {
  base::Json value = k.value;
  if (setting.place.type == Type::duration) {
    value = parse_duration(k.text()).value().count();
  } else if (setting.key.words != nullptr) {
    base::Strings words;
    k.into_nonempty(words);
  } else if (setting.place.type == Type::list) {
    value = setting.get(k.run);
    for (const auto& item : k.value) value.push_back(item);
  }
  setting.set(k.run, value);
  if (std::string_view(setting.key.path).starts_with("models.executor.sampling."))
    k.only_recorded = "the receipt declares it, but the agent program chooses what it sends";
}

std::string block_of(const std::string& path) {
  const auto dot = path.rfind('.');
  return path.substr(0, dot == std::string::npos ? 0 : dot);
}

// Where a key joins its block: after the rows that do something, which it may override, and before those that
// only restate what always happens.
Keys::iterator place_in(Keys& keys, const std::string& block) {
  const auto restates = [&](const Key& key) {
    return key.type.kind == ValueType::Kind::fixed && block_of(key.path) == block;
  };
  if (block.empty()) return keys.end();
  if (const auto found = std::ranges::find_if(keys, restates); found != keys.end()) return found;
  const auto inside = [&](const Key& key) { return (key.path + ".").starts_with(block + "."); };
  const auto last = std::find_if(keys.rbegin(), keys.rend(), inside);
  return last == keys.rend() ? place_in(keys, block_of(block)) : last.base();
}

Keys with_settings_keys(Keys keys) {
  for (const Setting& setting : all_settings()) {
    if (setting.key.path == nullptr) continue;
    keys.insert(place_in(keys, block_of(setting.key.path)),
                {setting.key.path, value_type_of(setting), setting.describe() + ".",
                 [&setting](KeyUse& k) { lower_setting(setting, k); }});
  }
  return keys;
}

}  // namespace

const base::Json& KeyUse::other(std::string_view path) const {
  static const base::Json absent;
  const base::Json* found = find_value(file, path);
  return found == nullptr ? absent : *found;
}

void KeyUse::into(HaltReason& setting) const {
  setting = parse_halt_reason(text()).value_or(setting);
}

void KeyUse::into_nonempty(base::Strings& setting) const {
  if (value.empty()) throw UsageError("name at least one, or leave the key out");
  into(setting);
}

void KeyUse::request_hosts(Request::Kind kind) const {
  for (const std::string host : value) {
    citing(host, [&] { Rule::parse(host); });
    requests.push_back({kind, host});
  }
}

Key recorded(const std::string& path, ValueType type, const std::string& why) {
  return {path, std::move(type), "Only recorded: " + why + ".", [why](KeyUse& k) { k.only_recorded = why; }};
}

Key always(const std::string& path, const base::Json& all, const std::string& doc) {
  return {path, all.is_array() ? takes::word(all.get<base::Strings>()).many() : takes::boolean(),
          doc + " Asking for less is only recorded.", [all, doc](KeyUse& k) {
            const auto asked = [&](const base::Json& one) { return std::ranges::count(k.value, one) > 0; };
            if (!std::ranges::all_of(all, asked))
              k.only_recorded = "bulkhead does not do less. " + doc.substr(0, doc.size() - 1);
          }};
}

Key state_field(const std::string& path, const ValueType& type, const base::Json& initial) {
  return {path, type,
          "A run starts with `" + (initial.is_string() ? initial.get<std::string>() : initial.dump()) +
              "`. Another value is only recorded.",
          [initial](KeyUse& k) {
            if (k.value != initial)
              k.only_recorded =
                  "a run starts afresh, and keeps its state in its journal, where no file has a say";
          }};
}

void citing(const std::string& value, const std::function<void()>& check) {
  try {
    check();
  } catch (const UsageError& error) {
    throw UsageError(cite(value) + ": " + error.what());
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
  citing(path, [&] { check_path_spelling(path); });
  return path;
}

const Keys& loop_yml_keys() {
  static const Keys keys =
      with_settings_keys(joined({loop_keys(), check_keys(), isolation_keys(), oversight_keys()}));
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
