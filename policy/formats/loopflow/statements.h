#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "policy/formats/loopflow/document.h"

// The lines of a `.loop` file, and the blocks that their indentation makes.
namespace bulkhead::policy::loopflow {

inline constexpr std::size_t kStatementLimit = 20'000;
inline constexpr std::size_t kStatementLength = 32 << 10;

// A line without its comment and its outer white space.
struct Statement {
  int line = 0;
  std::string_view indent;  // a tab counts one
  std::string_view text;
};

class SyntaxError : public std::runtime_error {
 public:
  SyntaxError(const Statement& at, const std::string& message)
      : std::runtime_error(message), line_(at.line) {}
  int line() const { return line_; }

 private:
  int line_;
};

// Throws that the statement is none of those `expected`.
[[noreturn]] void not_understood(const Statement& statement, std::string_view expected);

// The views point into `text`. Warnings go to `document`.
std::vector<Statement> read_statements(std::string_view text, Document& document);

// Statements that are yet to be read. Siblings need not align.
class Block {
 public:
  explicit Block(std::span<const Statement> statements) : left_(statements) {}

  bool empty() const { return left_.empty(); }
  const Statement& peek() const { return left_.front(); }
  const Statement& take();
  // Takes the statements that are indented deeper than `header`.
  Block take_children(const Statement& header);
  // The same, and there must be some.
  Block require_children(const Statement& header);
  // Throws if the children of `header` would be others with wider tabs, as an editor shows them.
  void require_plain_nesting(const Statement& header) const;

 private:
  std::span<const Statement> left_;
};

}  // namespace bulkhead::policy::loopflow
