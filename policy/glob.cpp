#include "policy/glob.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstddef>
#include <optional>
#include <utility>

namespace bulkhead::policy {
namespace {

constexpr std::size_t kNoPosition = std::string_view::npos;

// Nothing for a name that is no POSIX class.
std::optional<bool> in_character_class(std::string_view name, unsigned char byte) {
  static constexpr std::array<std::pair<std::string_view, int (*)(int)>, 12> classes{{
      {"alnum", ::isalnum},
      {"alpha", ::isalpha},
      {"blank", ::isblank},
      {"cntrl", ::iscntrl},
      {"digit", ::isdigit},
      {"graph", ::isgraph},
      {"lower", ::islower},
      {"print", ::isprint},
      {"punct", ::ispunct},
      {"space", ::isspace},
      {"upper", ::isupper},
      {"xdigit", ::isxdigit},
  }};
  for (const auto& [known, test] : classes) {
    if (known == name) return test(byte) != 0;
  }
  return std::nullopt;
}

// Takes one possibly escaped byte from the front.
unsigned char take_literal(std::string_view& rest) {
  if (rest.size() > 1 && rest.front() == '\\') rest.remove_prefix(1);
  const char literal = rest.front();
  rest.remove_prefix(1);
  return literal;
}

// The length of the `[...]` that starts `pattern`; 0 if it is malformed or does not hold `byte`.
std::size_t match_bracket(std::string_view pattern, unsigned char byte) {
  std::string_view rest = pattern.substr(1);
  const bool negated = rest.starts_with('!') || rest.starts_with('^');
  if (negated) rest.remove_prefix(1);
  bool found = false;
  for (bool first = true; first || !rest.starts_with(']'); first = false) {
    if (rest.empty()) return 0;
    const std::size_t close = rest.starts_with("[:") ? rest.find(']') : kNoPosition;
    if (close != kNoPosition && close > 2 && rest[close - 1] == ':') {
      const auto member = in_character_class(rest.substr(2, close - 3), byte);
      if (!member) return 0;
      found |= *member;
      rest.remove_prefix(close + 1);
      continue;
    }
    const unsigned char low = take_literal(rest);
    found |= byte == low;
    if (rest.size() > 1 && rest[0] == '-' && rest[1] != ']') {
      rest.remove_prefix(1);
      const unsigned char high = take_literal(rest);
      found |= low <= byte && byte <= high;
    }
  }
  return found == negated ? 0 : pattern.size() - rest.size() + 1;
}

// The length of the element that starts `pattern`; 0 if it does not match `byte`.
std::size_t match_element(std::string_view pattern, char byte) {
  if (pattern.empty()) return 0;
  switch (pattern.front()) {
    case '?':
      return byte == '/' ? 0 : 1;
    case '[':
      return byte == '/' ? 0 : match_bracket(pattern, byte);
    case '\\':
      return pattern.size() > 1 && pattern[1] == byte ? 2 : 0;
    default:
      return pattern.front() == byte ? 1 : 0;
  }
}

struct GlobPosition {
  std::size_t pattern = kNoPosition;
  std::size_t path = 0;
};

}  // namespace

// Only the latest `*` and the latest `**` are ever retried: whatever an earlier one could absorb, they can.
bool glob_matches(std::string_view pattern, std::string_view path) {
  GlobPosition at{0, 0};
  GlobPosition star;
  GlobPosition folders;
  for (;;) {
    if (at.pattern < pattern.size() && pattern[at.pattern] == '*') {
      const std::size_t end = std::min(pattern.find_first_not_of('*', at.pattern), pattern.size());
      const bool spans = end - at.pattern > 1 && (at.pattern == 0 || pattern[at.pattern - 1] == '/');
      if (spans && end == pattern.size()) return true;
      if (spans && pattern[end] == '/') {
        at = folders = {end + 1, at.path};
        star = {};
      } else {
        at = star = {end, at.path};
      }
    } else if (at.path == path.size()) {
      return at.pattern == pattern.size();
    } else if (const std::size_t length = match_element(pattern.substr(at.pattern), path[at.path])) {
      at = {at.pattern + length, at.path + 1};
    } else if (star.pattern != kNoPosition && path[star.path] != '/') {
      ++star.path;
      at = star;
    } else {
      const std::size_t slash = path.find('/', folders.path);
      if (folders.pattern == kNoPosition || slash == kNoPosition) return false;
      folders.path = slash + 1;
      at = folders;
      star = {};
    }
  }
}

}  // namespace bulkhead::policy
