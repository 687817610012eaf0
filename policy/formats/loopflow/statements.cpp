#include "policy/formats/loopflow/statements.h"

#include <algorithm>

#include <fmt/format.h>

namespace bulkhead::policy::loopflow {
namespace {

std::size_t comment_start(std::string_view line) {
  bool quoted = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '"') quoted = !quoted;
    if (line[at] == '#' && !quoted) return at;
  }
  return line.size();
}

void require_text(const Statement& statement, std::string_view whole_line) {
  // A lone carriage return looks like the end of a line, and would hide what follows it in a comment.
  if (base::trim(whole_line).find_first_of(std::string_view("\r\0", 2)) != std::string_view::npos ||
      base::parse_json(base::to_text(statement.text)) != base::Json(statement.text)) {
    throw SyntaxError(statement, "this is not plain text; save the file as UTF-8, with LF or CRLF line ends");
  }
  if (statement.text.starts_with('\x1b'))
    throw SyntaxError(statement,
                      "the line starts with a terminal's colour code; save the file as plain text");
  if (statement.text.size() > kStatementLength) {
    throw SyntaxError(statement, fmt::format("the line is longer than {} KiB; move its text to a file",
                                             kStatementLength >> 10));
  }
}

std::size_t width(std::string_view indent, std::size_t tab) {
  std::size_t column = 0;
  for (const char letter : indent) column += letter == '\t' ? tab - (column % tab) : 1;
  return column;
}

}  // namespace

void not_understood(const Statement& statement, std::string_view expected) {
  throw SyntaxError(statement,
                    fmt::format("{} is not understood; expected {}", cite(statement.text), expected));
}

std::vector<Statement> read_statements(std::string_view text, Document& document) {
  std::vector<Statement> statements;
  int number = 0;
  for (const std::string_view line : base::lines(base::without_bom(text))) {
    ++number;
    if (base::trim(line).empty()) continue;
    const std::string_view comment = line.substr(comment_start(line));
    const Statement statement{.line = number,
                              .indent = line.substr(0, line.find_first_not_of(" \t")),
                              .text = base::trim(line.substr(0, line.size() - comment.size()))};
    require_text(statement, line);
    if (statement.text.empty()) continue;
    if (statements.size() == kStatementLimit)
      throw SyntaxError(statement, fmt::format("more than {} lines; split the file", kStatementLimit));
    if (comment.size() > 1 && comment[1] != ' ') {
      document.report(Severity::warning, "comment",
                      cite(comment) + " is a comment; if it is meant as text, put it in double quotes",
                      number);
    }
    statements.push_back(statement);
  }
  return statements;
}

const Statement& Block::take() {
  const Statement& first = left_.front();
  left_ = left_.subspan(1);
  return first;
}

Block Block::take_children(const Statement& header) {
  const auto end = std::ranges::find_if(
      left_, [&](const Statement& statement) { return statement.indent.size() <= header.indent.size(); });
  const Block children({left_.begin(), end});
  left_ = {end, left_.end()};
  return children;
}

Block Block::require_children(const Statement& header) {
  const Block children = take_children(header);
  if (children.empty()) throw SyntaxError(header, cite(header.text) + " needs indented lines beneath it");
  return children;
}

void Block::require_plain_nesting(const Statement& header) const {
  for (const Statement& statement : left_) {
    const auto within = [&](std::size_t tab) {
      return width(statement.indent, tab) > width(header.indent, tab);
    };
    if (within(1) != within(4) || within(1) != within(8)) {
      throw SyntaxError(statement, "whether this is within " + cite(header.text) +
                                       " depends on the width of a tab; indent with tabs or spaces alone");
    }
    if (!within(1)) return;
  }
}

}  // namespace bulkhead::policy::loopflow
