// Settings as JSON: whole for storage, and redacted for others to read.

#include "base/json.h"

#include "base/crypto.h"
#include "policy/settings/setting.h"

namespace bulkhead::policy {
namespace {

using base::Json;

template <typename T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;

template <typename T>
Json write_member(const T& value) {
  if constexpr (Optional<T>) {
    return value ? write_member(*value) : Json();
  } else if constexpr (std::same_as<T, Duration>) {
    return value.count();
  } else if constexpr (std::same_as<T, HaltReason>) {
    return name(value);
  } else {
    return value;
  }
}

template <typename T>
void read_member(const Json& json, T& value) {
  if constexpr (Optional<T>) {
    value.reset();
    if (!json.is_null()) read_member(json, value.emplace());
  } else if constexpr (std::same_as<T, Duration>) {
    value = Duration(json.get<Duration::rep>());
  } else if constexpr (std::same_as<T, HaltReason>) {
    value = parse_halt_reason(json.get<std::string>()).value();
  } else {
    json.get_to(value);
  }
}

base::Strings stored_path(const Setting& setting) {
  const auto parts = base::split(setting.place.name, '.');
  base::Strings path(parts.begin(), parts.end());
  if (setting.stored_as.name != nullptr) path.back() = setting.stored_as.name;
  if (setting.place.type == Type::duration) path.back() += "_ms";
  return path;
}

void store(Json& object, const Setting& setting, Json value) {
  Json* place = &object;
  for (const auto& name : stored_path(setting)) place = &(*place)[name];
  *place = std::move(value);
}

const Json* find_stored(const Json& object, const Setting& setting) {
  const Json* place = &object;
  for (const auto& name : stored_path(setting)) {
    if (!place->contains(name)) return nullptr;
    place = &(*place)[name];
  }
  return place;
}

std::string without_password(std::string url) {
  const auto scheme = url.find("://");
  const auto start = scheme == std::string::npos ? 0 : scheme + 3;
  if (const auto at = url.rfind('@'); at != std::string::npos && at >= start)
    url.erase(start, at + 1 - start);
  return url;
}

Json redacted(Redact redact, Json value) {
  if (redact == Redact::nothing) return value;
  if (value.is_array()) {
    for (Json& item : value) item = redacted(redact, item);
    return value;
  }
  const std::string text = value;
  if (redact == Redact::values) return text.substr(0, text.find('='));
  if (redact == Redact::password) return without_password(text);
  return text.empty() ? "" : "sha256:" + base::sha256_hex(text);
}

}  // namespace

Json Setting::get(const RunSettings& settings) const {
  // A row has one way to its member, for reading and writing alike. Nothing is written here.
  const Member member = place.in(const_cast<RunSettings&>(settings));
  return std::visit([](const auto* value) { return write_member(*value); }, member);
}

void Setting::set(RunSettings& settings, const Json& value) const {
  std::visit([&](auto* member) { read_member(value, *member); }, place.in(settings));
}

Json settings_to_json(const RunSettings& settings) {
  Json object;
  for (const Setting& setting : all_settings()) {
    if (setting.scope != Scope::process) store(object, setting, setting.get(settings));
  }
  return object;
}

RunSettings settings_from_json(const Json& object) {
  RunSettings settings;
  for (const Setting& setting : all_settings()) {
    if (setting.scope == Scope::process) continue;
    if (const Json* value = find_stored(object, setting)) setting.set(settings, *value);
  }
  // A run that was stored without this was granted its presets when they served only set-up.
  if (!settings.egress.setup_allow.empty() && !object.at("egress").contains("presets_for_setup_only"))
    settings.egress.presets_for_setup_only = true;
  return settings;
}

Json public_settings(const RunSettings& settings) {
  Json object;
  for (const Setting& setting : all_settings()) {
    if (setting.is(kPublished)) store(object, setting, redacted(setting.redact, setting.get(settings)));
  }
  return object;
}

void copy_caps(const RunSettings& from, RunSettings& to) {
  for (const Setting& setting : all_settings()) {
    if (setting.is(kCap)) setting.set(to, setting.get(from));
  }
}

}  // namespace bulkhead::policy
