#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/files.h"
#include "runner/egress/presets/presets.h"

// Readers of the files in which package managers keep a user's settings. A missing file has none.
namespace bulkhead::runner::presets {

// By the keys that lead to a value, with dots between them. The items of a list of tables count from 0.
class UserSettings {
 public:
  // The `key = value` lines that INI and TOML files have in common. Later values replace earlier ones.
  void parse(std::string_view text);
  void read(const base::Path& file);
  // Throws policy::UsageError if it is malformed.
  void read_yaml(const base::Path& file);
  // Replaces ${NAME}, ${NAME?}, ${NAME:-DEFAULT} and ${env.NAME} in the values.
  void expand_variables();

  // Empty when it is not set.
  std::string operator[](const std::string& key) const;
  // Each NAME for which PREFIX + NAME + SUFFIX is set.
  base::Strings names_between(std::string_view prefix, std::string_view suffix) const;

  std::map<std::string, std::string> values;

 private:
  void assign(const std::string& key, std::string_view value);
};

std::string with_variables(std::string_view text);
// The variable's value, unless it is unset or empty.
std::string variable_or(const std::string& name, const std::string& fallback = "");
// As a name is spelled within a variable's: in capitals, with underscores.
std::string as_variable(std::string name);

base::Path home_folder();
base::Path config_folder();

Login netrc_login(const policy::Url& url);

}  // namespace bulkhead::runner::presets
