#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "policy/settings/setting.h"

namespace bulkhead::runner {

// Does what the setting's flag does with this text: it replaces a value, and adds to a list. Throws
// policy::UsageError, saying what it would take.
void set_from_text(const policy::Setting& setting, const std::string& text, policy::RunSettings& settings);

// The settings that a command line gives, kept as text until the layers beneath them are laid.
class GivenSettings {
 public:
  void add(const policy::Setting& setting, std::string text) {
    given_.emplace_back(&setting, std::move(text));
  }
  void remove(std::string_view flag) {
    std::erase_if(given_, [&](const auto& given) { return given.first->flag.name == flag; });
  }
  bool has(std::string_view flag) const;
  bool empty() const { return given_.empty(); }

  // For another process, which may have another working folder. Reading throws policy::UsageError.
  base::Json to_json() const;
  static GivenSettings from_json(const base::Json& list);

  // Throws policy::UsageError, naming the flag.
  void apply(policy::RunSettings& settings) const;
  // Takes out of the lists what apply() would add, so that a command can be given twice.
  void withdraw_repeats(policy::RunSettings& settings) const;

 private:
  std::vector<std::pair<const policy::Setting*, std::string>> given_;
};

}  // namespace bulkhead::runner
