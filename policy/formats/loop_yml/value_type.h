#pragma once

#include <string>

#include "base/json.h"
#include "policy/formats/loop_file/yaml.h"

namespace bulkhead::policy {

// The values that a key of loop.yml takes.
struct ValueType {
  enum class Kind { block, boolean, integer, number, text, word, duration, fixed };

  Kind kind = Kind::text;
  bool list = false;
  bool nullable = false;
  double least = 0;
  double most = 0;
  base::Strings words;    // all that a `word` may be; for another kind, what may stand in its place
  base::Json only;        // the one value of a `fixed` key; a list may come in any order
  std::string shorthand;  // the member that a block written as one value stands for

  ValueType many() const;
  ValueType or_null() const;
  ValueType or_word(const std::string& word) const;

  // The value, the same however it was typed. Throws UsageError, saying what it would take.
  base::Json read(const YamlNode& node) const;
  // As in "a whole number from 1 to 10".
  std::string describe() const;
  base::Json schema() const;
};

namespace takes {

ValueType block(const std::string& shorthand = "");
ValueType boolean();
ValueType integer(double least, double most = 1'000'000'000);
ValueType number(double least, double most);
ValueType text();
ValueType word(const base::Strings& words);
ValueType duration();
ValueType dollars();
ValueType only(const base::Json& value);

}  // namespace takes
}  // namespace bulkhead::policy
