#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "runner/scan/suspicion/tokens.h"

namespace bulkhead::runner::suspicion {

using Tokens = std::span<const Token>;

// A sequence of tokens to look for, written as steps with spaces between them:
//   exit|quit   either word or symbol       assert*, *Test, *   with anything in the star's place
//   "pytest     a string with that text     ...                 a few tokens, or none
//   ^           the start of the tokens     $                   their end
// The text must outlive the pattern. It is parsed at its first use, so that the tables of patterns add
// nothing to the program's start. One thread at a time may use a pattern.
class Pattern {
 public:
  // Implicit, so that tables of patterns read as plain text.
  Pattern(const char* text) : unparsed_(text) {}

  bool found_in(Tokens tokens) const;

 private:
  struct Choice {
    std::string_view text;
    bool in_string = false;
    bool open_start = false;
    bool open_end = false;

    bool admits(const Token& token) const;
  };
  struct Step {
    std::vector<Choice> choices;
    bool after_gap = false;
  };

  void parse(std::string_view text) const;
  bool matches(Tokens tokens, std::size_t first_step) const;

  mutable const char* unparsed_;
  mutable std::vector<Step> steps_;
  mutable bool at_start_ = false;
  mutable bool at_end_ = false;
};

using Patterns = std::vector<Pattern>;

bool any_found(const Patterns& patterns, Tokens tokens);

}  // namespace bulkhead::runner::suspicion
