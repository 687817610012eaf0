#include "policy/formats/loopflow/statements.h"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "policy/formats/loopflow/characters.h"
#include "policy/formats/loopflow/phrase.h"

namespace bulkhead::policy::loopflow {
namespace {

// The first # outside a string, from a place that is outside one.
std::size_t next_hash(std::string_view line, std::size_t from) {
  bool quoted = false;
  for (std::size_t at = from; at < line.size(); ++at) {
    if (line[at] == '"') quoted = !quoted;
    if (line[at] == '#' && !quoted) return at;
  }
  return line.size();
}

// Whether a line that starts so goes on in its author's own words, or a shell's.
bool is_free_text(std::string_view start) {
  if (match(R"((check|verify):_("|the test |the skill |a human ){predicate})", start)) return false;
  return match(
             "(goal|the bar|also[ do]|look at|look in|in|files|context|knowledge|example[s]|check|verify|"
             "use skill[s]|target|runs as):_{text}",
             start) ||
         match("[{before}_](reflect on|a human approves before|ask me before) {text}", start);
}

// As in a shell, a # that touches a word of free text is a part of it: `C#`, `a.md#usage`, `$#`. Upstream
// drops the rest of the line.
std::size_t comment_start(std::string_view line, std::size_t first_hash) {
  const auto touches_word = [&](std::size_t at) {
    return at > 0 && at < line.size() &&
           std::string_view(" \t\":").find(line[at - 1]) == std::string_view::npos;
  };
  if (!touches_word(first_hash) || first_hash > kStatementLength) return first_hash;
  const std::string_view start = base::trim(line.substr(0, first_hash));
  const bool names_language = match("[{words} ](c|f)", start).has_value();
  if (!names_language && !is_free_text(start)) return first_hash;
  std::size_t at = first_hash;
  while (touches_word(at)) at = next_hash(line, at + 1);
  return at;
}

// Where a reader could take a # either way, says how it was taken.
void note_hashes(std::string_view line, std::size_t first_hash, std::size_t comment_at, int number,
                 Document& document) {
  if (first_hash != comment_at) {
    const std::string_view word = line.substr(line.find_last_of(" \t", first_hash) + 1);
    document.report(Severity::warning, "comment",
                    "the # in " + cite(word.substr(0, word.find(' '))) +
                        " is read as text, unlike upstream; to start a comment, put a space before it",
                    number);
  }
  const std::string_view comment = base::trim(line.substr(comment_at));
  const bool stands_apart =
      comment.size() <= 1 ||
      (comment[1] == ' ' && std::isalnum(static_cast<unsigned char>(line[comment_at - 1])) == 0);
  if (!stands_apart) {
    document.report(Severity::warning, "comment",
                    cite(comment) + " is a comment; if it is meant as text, put it in double quotes", number);
  }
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
  std::string remedy = fmt::format("expected {}", expected);
  if (const std::string odd = lookalike_in(statement.text); !odd.empty())
    remedy = fmt::format("it has {}, so type it afresh; {}", odd, remedy);
  if (match("(//|/*|<!--|--|;)[{words}]", statement.text)) remedy = "a comment starts with #";
  throw SyntaxError(statement, cite(statement.text) + " is not understood; " + remedy);
}

std::vector<Statement> read_statements(std::string_view text, Document& document) {
  std::vector<Statement> statements;
  int number = 0;
  for (const std::string_view line : base::lines(base::without_bom(text))) {
    ++number;
    if (base::trim(line).empty()) continue;
    const std::size_t first_hash = next_hash(line, 0);
    const std::size_t comment_at = comment_start(line, first_hash);
    const Statement statement{.line = number,
                              .indent = line.substr(0, line.find_first_not_of(" \t")),
                              .text = base::trim(line.substr(0, comment_at))};
    require_text(statement, line);
    if (statement.text.empty()) continue;
    if (statements.size() == kStatementLimit)
      throw SyntaxError(statement, fmt::format("more than {} lines; split the file", kStatementLimit));
    note_hashes(line, first_hash, comment_at, number, document);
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
