#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

// Ways to take a line of test output apart, all in linear time.
namespace bulkhead::runner::readers {

// Longer names are cut.
inline constexpr std::size_t kNameLimit = 1000;

using Fields = std::array<std::string_view, 5>;
std::optional<Fields> match_fields(std::string_view line, std::string_view pattern);

// Matches a whole line. Each {} of the pattern takes the least text that it can.
inline std::optional<Fields> match(std::string_view line, std::string_view pattern) {
  // Every reader tries every line, and one character at either end turns most of them away.
  if (line.empty() || (pattern.front() != '{' && pattern.front() != line.front()) ||
      (pattern.back() != '}' && pattern.back() != line.back())) {
    return std::nullopt;
  }
  return match_fields(line, pattern);
}
// The same, where the first field has to be a number.
std::optional<Fields> match_counted(std::string_view line, std::string_view pattern);

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool is_number(std::string_view text);
// 3 for "passed" in "1 failed, 3 passed", and for "pass=" in "pass=3"; 0 where there is no such figure.
std::uint64_t figure_before(std::string_view text, std::string_view word);
std::uint64_t figure_after(std::string_view text, std::string_view label);
// Never below zero.
std::uint64_t minus(std::uint64_t total, std::uint64_t part);

std::size_t indent_of(std::string_view line);
// Both give the whole text when the mark is not in it.
std::string_view before(std::string_view text, std::string_view mark);
std::string_view after_last(std::string_view text, std::string_view mark);
// At most `limit` bytes, ending with a whole character.
std::string_view clipped(std::string_view text, std::size_t limit = kNameLimit);

// "12 ms", "0.5s"
bool is_duration(std::string_view text);
// Drops each closing "(12 ms)" or "(0.5s)". A test's own name may end like that too, and runners leave the
// time out for quick tests, so the names of failures need the same treatment.
std::string_view without_duration(std::string_view name);
std::string qualified(std::string_view scope, std::string_view separator, std::string_view name);

// The headings above a line, in output that nests by indentation.
class Outline {
 public:
  explicit Outline(std::string_view separator) : separator_(separator) {}

  // Both forget the headings that were indented as far or further.
  void enter(std::size_t indent, std::string_view heading);
  std::string path_to(std::size_t indent, std::string_view name);

 private:
  struct Level {
    std::size_t indent;
    std::size_t start;  // in path_
  };

  void leave(std::size_t indent);

  std::string_view separator_;
  std::string path_;
  std::vector<Level> levels_;
};

}  // namespace bulkhead::runner::readers
