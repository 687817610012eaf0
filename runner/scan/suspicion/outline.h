#pragma once

#include <limits>
#include <string_view>
#include <vector>

#include "runner/scan/suspicion/pattern.h"
#include "runner/scan/yardstick/snapshot.h"

// A rough tree of statements, the same for every language. Where the text is no valid code, it is still a
// tree.
namespace bulkhead::runner::suspicion {

inline constexpr std::size_t kNone = std::numeric_limits<std::size_t>::max();

// A simple statement, or the head of a block without its body. Statements refer to each other by index, and a
// parent comes before its children.
struct Statement {
  std::size_t begin = 0;  // among the tokens
  std::size_t end = 0;
  std::size_t parent = kNone;
  std::size_t function = kNone;  // the head of the innermost function around it
  std::vector<std::size_t> children;
  bool in_test = false;  // part of a test that is written beside the product's code

  bool is_function = false;
  std::string_view name;  // of the function, or of what it is assigned to
  bool has_parameters = false;
};

// Its views point into the text that was read.
struct Outline {
  Language language = Language::c;
  std::vector<Token> tokens;
  std::vector<Comment> comments;  // but not those in inline tests
  std::vector<Statement> statements;

  Tokens tokens_of(const Statement& statement) const;
  LineRange lines_of(const Statement& statement) const;
  // Past either end of the statement, a token that is nothing.
  const Token& token_in(const Statement& statement, std::size_t at) const;
};

Outline outline_of(Language language, std::string_view text);

// Statements with their parents and children, and nothing else filled in.
std::vector<Statement> split_statements(Language language, Tokens tokens);

}  // namespace bulkhead::runner::suspicion
