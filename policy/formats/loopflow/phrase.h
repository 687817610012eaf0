#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>

#include "base/json.h"
#include "base/text.h"

// The notation in which the grammar of `.loop` lines is written.
namespace bulkhead::policy::loopflow {

// Matches a whole line, and gives what was captured as an object. In a pattern:
//
//   word       itself, in either case          {name}       the shortest text that lets the rest match
//   a space    some white space                "{name}"     a string
//   _          any white space, or none        {#name}      a whole number
//   [a|b]      one of these, or nothing        {name=a|b}   one of these words
//   (a|b)      one of these
//
// Only the pattern is recursed over, so no line can exhaust the stack.
std::optional<base::Json> match(std::string_view pattern, std::string_view text);

// One way to say something. It means its captures, together with the members of the JSON object `implies`.
struct Form {
  std::string_view pattern;
  std::string_view implies = "{}";
};

// The meaning of the first form that matches.
std::optional<base::Json> match_any(std::span<const Form> forms, std::string_view text);

// Splits at commas and at those words, except within a string. Items are trimmed and never empty.
base::Strings split_list(std::string_view text, std::initializer_list<std::string_view> words = {});

}  // namespace bulkhead::policy::loopflow
