#include "runner/context/tokens.h"

#include <algorithm>
#include <cmath>

namespace bulkhead::runner {
namespace {

// Longer runs of letters are seldom words, and tokenizers cut them finely.
constexpr std::size_t kLongestWord = 14;

bool is_small_letter(char c) {
  return c >= 'a' && c <= 'z';
}

bool is_letter(char c) {
  return is_small_letter(c) || (c >= 'A' && c <= 'Z');
}

}  // namespace

std::uint64_t estimate_tokens(std::string_view text, double chars_per_token) {
  std::uint64_t tokens = 0;
  for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
    end = at + 1;
    if (is_letter(text[at])) {
      while (end < text.size() && is_small_letter(text[end])) ++end;
      tokens += end - at > kLongestWord ? end - at : (end - at + 2) / 3;
    } else if (text[at] == ' ') {
      while (end < text.size() && text[end] == ' ') ++end;
      const std::size_t part_of_word = end < text.size() && is_letter(text[end]) ? 1 : 0;
      tokens += (end - at - part_of_word + 3) / 4;
    } else {
      ++tokens;
    }
  }
  const double by_length = std::ceil(static_cast<double>(text.size()) / chars_per_token);
  return std::max(tokens, static_cast<std::uint64_t>(by_length));
}

}  // namespace bulkhead::runner
