// Settings as people read them: in the help, in messages and in the manual.

#include <unistr.h>

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/json.h"
#include "policy/providers.h"
#include "policy/settings/setting.h"

namespace bulkhead::policy {
namespace {

// Empty where the default is nothing, or is off.
std::string default_text(const Setting& setting) {
  static const RunSettings defaults;
  const base::Json value = setting.get(defaults);
  if (value.is_number()) return setting.show(value);
  if (value.is_array()) return base::join(value, ", ");
  if (value.is_string()) return value;
  return value == true ? "true" : "";
}

// A bar would end the cell, even within backticks.
std::string code_cell(std::string_view text) {
  if (text.empty()) return "";
  const auto parts = base::split(base::trim(text), '|');
  return "`" + base::join({parts.begin(), parts.end()}, "\\|") + "`";
}

const char* changed_by(const Setting& setting) {
  if (setting.is(kLive)) return "`resume`, `steer`";
  return setting.is(kResumable) ? "`resume`" : "";
}

std::string reference_row(const Setting& setting) {
  const auto code_if_any = [](const char* text) { return code_cell(text == nullptr ? "" : text); };
  return fmt::format("| {} | {} | {} | {} | {} |\n",
                     code_cell(fmt::format("{} {}", setting.flag.name, setting.flag.value)),
                     setting.describe(), code_if_any(setting.key.path), changed_by(setting),
                     code_if_any(setting.ceiling.key));
}

}  // namespace

const char* heading(Topic topic) {
  static constexpr std::array kHeadings{"Loop",
                                        "Check",
                                        "Check loops",
                                        "Guards",
                                        "Zones",
                                        "Egress",
                                        "Routes",
                                        "Model",
                                        "Oversight",
                                        "Judge",
                                        "Declared in the receipt, beside what the proxy saw",
                                        "Publishing",
                                        "Probe"};
  static_assert(kHeadings.size() == static_cast<std::size_t>(Topic::probe) + 1);
  return kHeadings.at(static_cast<std::size_t>(topic));
}

bool Setting::among(const base::Strings& flags_or_headings) const {
  return flag.name != nullptr && std::ranges::any_of(flags_or_headings, [this](const std::string& word) {
           return word == flag.name || word == heading(flag.topic);
         });
}

std::string Setting::show(double number) const {
  if (flag.form == Form::size) return format_size(static_cast<std::uint64_t>(number));
  if (place.type != Type::duration) return fmt::format("{}", number);
  const Duration time(static_cast<Duration::rep>(number));
  const auto days = std::chrono::floor<std::chrono::days>(time);
  return days.count() > 1 && days == time ? fmt::format("{}d", days.count()) : format_duration(time);
}

std::string Setting::describe() const {
  std::string text = help;
  if (flag.form == Form::provider) text += ": " + base::join(provider_names(), ", ");
  if (const std::string usual = default_text(*this); !usual.empty()) text += " (" + usual + ")";
  return text;
}

std::string settings_reference() {
  std::map<Topic, std::string> rows;
  for (const Setting& setting : all_settings()) {
    if (setting.is_flag_of_run()) rows[setting.flag.topic] += reference_row(setting);
  }
  std::string text;
  for (const auto& [topic, table] : rows) {
    text += fmt::format("\n## {}\n\n| Flag | Means | In loop.yml | Changed by | Host's ceiling |\n",
                        heading(topic));
    text += "|---|---|---|---|---|\n" + table;
  }
  return text;
}

void require_utf8(std::string_view text) {
  if (::u8_check(reinterpret_cast<const std::uint8_t*>(text.data()), text.size()) == nullptr) return;
  throw UsageError("the value is not valid UTF-8; convert it, or have a script or `printf` make those bytes");
}

}  // namespace bulkhead::policy
