#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "policy/loopspec/value.h"

namespace bulkhead::policy::loopspec {

inline constexpr std::size_t kExpressionSizeLimit = 64 << 10;
inline constexpr std::size_t kExpressionDepthLimit = 256;

using Variables = std::map<std::string, Value, std::less<>>;

// All that an expression can read.
struct Scope {
  Variables state;
  Variables roots;  // inputs, env, meta, iteration, and the items of enclosing reduce steps
};

// `state.a.b` is {"state", "a", "b"}.
using Reference = base::Strings;

struct Expression {
  enum class Kind {
    literal,
    reference,
    negation,
    minus,
    either,
    both,
    equal,
    unequal,
    less,
    at_most,
    greater,
    at_least,
    within,
    add,
    subtract,
    multiply,
    divide,
    remainder,
  };

  Kind kind = Kind::literal;
  Value literal;
  Reference reference;
  std::vector<Expression> operands;

  // With or without one `${...}` around it. Throws Error.
  static Expression parse(std::string_view text);

  Value evaluate(const Scope& scope) const;
  std::vector<Reference> references() const;
};

bool is_identifier(std::string_view text);

}  // namespace bulkhead::policy::loopspec
