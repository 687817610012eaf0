#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "policy/formats/loopspec/value.h"

namespace bulkhead::policy::loopspec {

inline constexpr std::size_t kExpressionSizeLimit = 64 << 10;
inline constexpr std::size_t kExpressionDepthLimit = 256;
// Expressions are evaluated by the controller, outside any zone's limit on memory.
inline constexpr std::size_t kEvaluationLimit = 512 << 20;

using Variables = std::map<std::string, Value, std::less<>>;

// All that an expression can read.
struct Scope {
  Variables state;
  Variables roots;  // inputs, env, meta, iteration, and the items of enclosing reduce steps
  // The size of all that expressions have yielded since its owner last set this to 0.
  mutable std::size_t evaluated = 0;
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

  // Throws Error once the scope has passed kEvaluationLimit.
  Value evaluate(const Scope& scope) const;
  std::vector<Reference> references() const;
};

bool is_identifier(std::string_view text);

}  // namespace bulkhead::policy::loopspec
