#include "runner/session/given_settings.h"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include <fmt/format.h>

#include "base/crypto.h"
#include "base/files.h"
#include "base/json.h"
#include "credentials/prices.h"
#include "credentials/provider.h"
#include "policy/net/rule.h"
#include "policy/path_spelling.h"
#include "runner/session/values.h"
#include "zones/container/names.h"

namespace bulkhead::runner {
namespace {

using base::Json;
using policy::Form;
using policy::Range;
using policy::Setting;
using policy::Type;
using policy::UsageError;

template <typename Number>
Number number_within(Range range, const std::string& text) {
  const auto number = base::parse_number<Number>(text);
  if (number && *number >= range.least && *number <= range.most) return *number;
  throw UsageError(fmt::format("give a {}number from {} to {}", std::is_integral_v<Number> ? "whole " : "",
                               range.least, range.most));
}

std::int64_t whole_value(const std::string& text) {
  if (const auto number = base::parse_number<std::int64_t>(text)) return *number;
  throw UsageError("give a whole number");
}

double fraction_value(const std::string& text) {
  const auto value = base::parse_number<double>(text);
  if (value && *value > 0 && *value < 1) return *value;
  throw UsageError("give a number between 0 and 1, as in 0.05");
}

void check_variable(const std::string& text) {
  const std::string name = text.substr(0, text.find('='));
  const auto printing = [](unsigned char letter) { return std::isgraph(letter) != 0; };
  if (name.empty() || !std::ranges::all_of(name, printing)) throw UsageError("write NAME or NAME=VALUE");
}

// Absolute, since a resumed run may start in another folder.
std::string path_value(const std::string& text) {
  return std::filesystem::absolute(text_value(text));
}

Json hashed_file(const std::string& path) {
  try {
    return {{path, base::sha256_hex(base::read_file(path))}};
  } catch (const std::exception& error) {
    throw UsageError(error.what());
  }
}

Json value_by_type(const Setting& setting, const std::string& text) {
  const Range range = setting.range;
  switch (setting.place.type) {
    case Type::boolean:
      return true;
    case Type::whole:
      return range.given() ? number_within<std::int64_t>(range, text) : count_value(text);
    case Type::number:
      return range.given() ? number_within<double>(range, text) : amount_value(text);
    case Type::duration:
      return duration_value(text).count();
    case Type::text:
    case Type::list:
      break;
  }
  return text_value(text);
}

// The value as Setting::set takes it; for a list, one item.
Json value_of(const Setting& setting, const std::string& text) {
  // clang-format off
  switch (setting.flag.form) {
    case Form::by_type:     return value_by_type(setting, text);
    case Form::count:       return count_value(text);
    case Form::any_whole:   return whole_value(text);
    case Form::fraction:    return fraction_value(text);
    case Form::size:        return size_value(text, setting.range.least);
    case Form::path:        return path_value(text);
    case Form::hashed_file: return hashed_file(text);
    case Form::runtime:     return zones::runtime_name(text);
    case Form::image:       return zones::image_name(text);
    case Form::oci_runtime: return zones::oci_runtime_name(text);
    case Form::provider:    return credentials::find_provider(text).name;
    case Form::remote:
      return text.find('/') < text.find(':') || text.starts_with('.') ? path_value(text) : text_value(text);
    // These are checked, and kept as they were written.
    case Form::variable:    check_variable(text); break;
    case Form::pattern:     policy::check_pattern_spelling(text_value(text)); break;
    case Form::rule:        policy::Rule::parse(text); break;
    case Form::tunnel:      policy::Rule::parse_tunnel(text); break;
    case Form::pin:         policy::Pin::parse(text); break;
    case Form::price:       credentials::check_price(text); break;
    case Form::maybe_empty: break;
  }
  // clang-format on
  return text;
}

}  // namespace

void set_from_text(const Setting& setting, const std::string& text, policy::RunSettings& settings) {
  const Json value = value_of(setting, text);
  // The value and not the text, since a path has gained the name of the folder that it is in.
  if (value.is_string()) policy::require_utf8(value.get_ref<const std::string&>());
  Json whole = setting.get(settings);
  if (whole.is_array()) {
    whole.push_back(value);
  } else if (whole.is_object()) {
    whole.update(value);
  } else {
    whole = value;
  }
  setting.set(settings, whole);
  // Naming any part of a judge asks for one.
  if (setting.flag.topic == policy::Topic::judge) settings.oversight.judge.enabled = true;
}

bool GivenSettings::has(std::string_view flag) const {
  return std::ranges::any_of(given_, [&](const auto& entry) { return entry.first->flag.name == flag; });
}

Json GivenSettings::to_json() const {
  Json list = Json::array();
  for (const auto& [setting, text] : given_)
    list.push_back(
        Json::array({setting->flag.name, setting->flag.form == Form::path ? path_value(text) : text}));
  return list;
}

GivenSettings GivenSettings::from_json(const Json& list) {
  GivenSettings given;
  const auto settings = policy::all_settings();
  for (const Json& entry : list) {
    const std::string flag = entry.at(0);
    const auto found = std::ranges::find_if(settings, [&](const Setting& setting) {
      return setting.is_flag_of_run() && setting.flag.name == flag;
    });
    if (found == settings.end()) throw UsageError("the bulkhead that drives the run has no flag " + flag);
    given.add(*found, entry.at(1));
  }
  return given;
}

void GivenSettings::apply(policy::RunSettings& settings) const {
  for (const auto& [setting, text] : given_) {
    try {
      set_from_text(*setting, text, settings);
    } catch (const UsageError& error) {
      throw UsageError(setting->spelling() + " " + base::shell_quote(text) + ": " + error.what());
    }
  }
}

void GivenSettings::withdraw_repeats(policy::RunSettings& settings) const {
  for (const auto& [setting, text] : given_) {
    const policy::Member member = setting->place.in(settings);
    if (const auto* list = std::get_if<base::Strings*>(&member))
      std::erase(**list, value_of(*setting, text).get<std::string>());
  }
}

}  // namespace bulkhead::runner
