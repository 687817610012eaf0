#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.h"
#include "policy/formats/loop_file/yaml.h"
#include "policy/units.h"

namespace bulkhead::policy::loopspec {

// The code of every finding about a document's shape.
inline constexpr std::string_view kSchemaCode = "schema";

// A place in a document, which may be empty. Asking for its value as something that it is not adds a finding
// and gives a harmless value, so that one pass finds all that is wrong.
class Field {
 public:
  // `source` gives the findings their lines, and may be null.
  Field(const base::Json& document, const YamlNode* source, Diagnostics& findings);

  // Whether it is there and not null.
  explicit operator bool() const;
  // Null when it is not there.
  const base::Json* json() const { return value_; }
  const std::string& key() const { return key_; }

  Field operator[](const std::string& key) const;
  // Each of these reads an empty place as having nothing in it.
  void allow_keys(const base::Strings& keys) const;
  std::vector<Field> members() const;
  std::vector<Field> elements() const;
  base::Strings texts() const;
  bool flag() const;

  // Each of these requires a value.
  std::string text() const;
  std::string choice(const base::Strings& choices) const;
  std::int64_t integer(std::int64_t least, std::int64_t most) const;
  double amount() const;
  Duration duration() const;

  // The message follows the field's path.
  void error(std::string_view code, const std::string& message) const;
  void warn(std::string_view code, const std::string& message) const;

 private:
  Field child(const base::Json* value, const YamlNode* source, std::string key, std::string path) const;
  bool require(bool holds, const std::string& what) const;

  const base::Json* value_;
  const YamlNode* source_;
  Diagnostics* findings_;
  Position at_;  // for an empty place, that of the nearest one around it
  std::string key_;
  std::string path_;
};

}  // namespace bulkhead::policy::loopspec
