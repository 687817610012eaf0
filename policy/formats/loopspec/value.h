#pragma once

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/json_fwd.h"

namespace bulkhead::policy::loopspec {

// Text that does not parse, or a value that can't be used where the file puts it.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline constexpr std::size_t kValueSizeLimit = 32 << 20;
inline constexpr std::size_t kValueDepthLimit = 128;

// What an expression yields. LoopSpec takes its values and their conversions from JavaScript. Making one
// that is beyond the limits throws Error.
class Value {
 public:
  enum class Kind { undefined, null, boolean, number, text, list, object };
  // A list's members have empty names.
  using Members = std::vector<std::pair<std::string, Value>>;

  Value() = default;
  explicit Value(std::nullptr_t) : data_(nullptr) {}
  explicit Value(bool truth) : data_(truth) {}
  explicit Value(double number) : data_(number) {}
  explicit Value(std::string text);
  explicit Value(const char*) = delete;
  // A list or an object.
  Value(Kind kind, Members members);
  static Value from_json(const base::Json& json);

  Kind kind() const;
  bool is(Kind wanted) const { return kind() == wanted; }
  // Empty unless this is a list or an object.
  const Members& members() const;
  // An object's member, a list's element by its number, or the `length` of a list or a text.
  Value member(std::string_view name) const;
  // For a list. Its copies stay as they were.
  void append(Value element);

  // About how many bytes it would take to write out.
  std::size_t size() const;
  bool truthy() const;
  double number() const;
  // An object becomes JSON, and a list its elements with commas between them.
  std::string text() const;
  // What JSON lacks is left out of an object, and is null elsewhere.
  base::Json json() const;

  // Nothing is converted, and a list or an object equals only itself.
  bool operator==(const Value&) const = default;

 private:
  struct Collection;

  const Collection* collection() const;

  std::variant<std::monostate, std::nullptr_t, bool, double, std::string, std::shared_ptr<Collection>> data_;
};

// Adds to a text that must stay within the limit of a value.
void extend(std::string& text, std::string_view more);

}  // namespace bulkhead::policy::loopspec
