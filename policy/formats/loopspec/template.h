#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "policy/formats/loopspec/expression.h"

namespace bulkhead::policy::loopspec {

// Text with `${...}` in it.
struct Template {
  // Gives the text to put in a hole.
  using Filler = std::function<std::string(std::string_view before, const Expression& hole)>;

  base::Strings pieces{""};  // the text around the holes, so one more than there are of those
  std::vector<Expression> holes;

  // `${'${'}` stands for a plain `${`. Throws Error.
  static Template parse(std::string_view text);

  std::string fill(const Filler& filler) const;
  std::string render(const Scope& scope) const;
  std::vector<Reference> references() const;
};

// A value with expressions or templates somewhere in it.
struct Data {
  Value constant;  // with parts, an empty list or object
  std::optional<Expression> expression;
  std::optional<Template> text;
  base::Strings names;  // of the parts
  std::vector<Data> parts;

  Value evaluate(const Scope& scope) const;
  std::vector<Reference> references() const;
};

// The keys of a `save` path, such as `$.items[0].name`. Nothing for a path that could never match.
std::optional<base::Strings> parse_json_path(std::string_view path);
// A miss and a null are both undefined.
Value follow_path(Value value, const base::Strings& keys);

}  // namespace bulkhead::policy::loopspec
