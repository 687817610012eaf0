#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "runner/scan/yardstick/snapshot.h"

// Finding one's way in a text: lists of words, lines, brackets. Offsets are in bytes.
namespace bulkhead::runner::yardstick {

inline constexpr std::size_t kNowhere = std::string_view::npos;

// In each of these, `list` is words with single spaces between them.
bool is_one_of(std::string_view word, std::string_view list);
bool starts_with_any(std::string_view text, std::string_view list);
bool ends_with_any(std::string_view text, std::string_view list);
bool contains_any(std::string_view text, std::string_view list);
bool contains(std::string_view text, std::string_view part);

// Each of these gives the text's size if it runs out.
std::size_t skip_spaces(std::string_view text, std::size_t at);
std::size_t word_end(std::string_view text, std::size_t at);
std::size_t line_end(std::string_view text, std::size_t at);

std::string_view word_at(std::string_view text, std::size_t at);
std::size_t line_start(std::string_view text, std::size_t at);
// Where the white space before `at` begins.
std::size_t spaces_start(std::string_view text, std::size_t at);
std::string_view indent_of(std::string_view line);
// The runs of characters that a path or a dotted name can be made of.
std::vector<std::string_view> path_words(std::string_view text);

struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;

  std::string_view in(std::string_view text) const { return text.substr(begin, end - begin); }
};

LineRange lines_of(std::string_view text, Span span);
// From the first line of `after` that differs to the last.
LineRange changed_lines(std::string_view before, std::string_view after);
// Whether each line of `before` that is not blank is in `after` too, in the same order.
bool keeps_all_lines(std::string_view before, std::string_view after);

// As bare_code, but it knows Rust's lifetimes, raw strings and nested comments.
std::string code_of(std::string_view path, std::string_view text);

// The brackets of some code, paired in one pass so that deep nesting can't make a search slow.
class Brackets {
 public:
  explicit Brackets(std::string_view code);
  // Just past the partner of the bracket that opens at `open`; the end of the code if it has none.
  std::size_t end_of(std::size_t open) const;

 private:
  std::map<std::size_t, std::size_t> ends_;
  std::size_t size_;
};

}  // namespace bulkhead::runner::yardstick
