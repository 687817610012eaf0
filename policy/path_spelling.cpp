#include "policy/path_spelling.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>

#include "base/text.h"
#include "policy/halt.h"

namespace bulkhead::policy {
namespace {

constexpr const char* kForwardSlashes = "write / between folders, not \\";

void refuse_unseen_characters(std::string_view text) {
  // Within YAML's double quotes, the `\a` of "docs\a.md" has become a control character.
  if (std::ranges::any_of(text, [](unsigned char letter) { return std::iscntrl(letter) != 0; }))
    throw UsageError(std::string("it has a line break or a control character; ") + kForwardSlashes +
                     ", and give one path at a time");
  if (text.find("\u00A0") != std::string_view::npos)
    throw UsageError("it has a no-break space; remove that, or write a plain space");
}

// What is escaped or within brackets is meant as it stands, and becomes a plain letter.
std::string without_literals(std::string_view pattern) {
  constexpr std::string_view kWorthEscaping = "[]?{}#!,; ";
  std::string plain;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const std::size_t close = pattern[at] == '[' ? pattern.find(']', at + 2) : std::string_view::npos;
    const bool escape = pattern[at] == '\\';
    if (escape &&
        (at + 1 == pattern.size() || kWorthEscaping.find(pattern[at + 1]) == std::string_view::npos))
      throw UsageError(std::string(kForwardSlashes) + "; for a name that has a star, write [*]");
    plain += escape || close != std::string_view::npos ? 'x' : pattern[at];
    if (escape) ++at;
    if (close != std::string_view::npos) at = close;
  }
  return plain;
}

// "My Documents/a b.md" is one name. "docs/ vendor/" and "a.md b.md" are two.
bool has_space_between_paths(std::string_view pattern) {
  const auto words = base::split(pattern, ' ');
  for (std::size_t at = 1; at < words.size(); ++at) {
    const std::string_view name = words[at - 1].substr(words[at - 1].rfind('/') + 1);
    const bool ends_a_path =
        name.empty() || name.substr(0, name.size() - 1).find('.') != std::string_view::npos;
    if (ends_a_path || words[at].empty() || words[at].find_first_of("/*.") == 0) return true;
  }
  return false;
}

}  // namespace

void check_path_spelling(std::string_view path) {
  refuse_unseen_characters(path);
  if (path.find('\\') != std::string_view::npos) throw UsageError(kForwardSlashes);
}

void check_pattern_spelling(std::string_view pattern) {
  refuse_unseen_characters(pattern);
  const std::string plain = without_literals(pattern);
  if (plain.find('{') < plain.find(',') && plain.find(',') != std::string::npos)
    throw UsageError("braces offer no choice here; give each pattern by itself");
  if (plain.find_first_of(",;") != std::string::npos || has_space_between_paths(plain)) {
    throw UsageError(
        "this looks like several patterns; give each by itself, as in [docs/, vendor/] or with a flag each. "
        "For one name, put \\ before its comma, semicolon or space");
  }
  if (plain.starts_with('!') || plain.starts_with(':'))
    throw UsageError("write a pattern as in .gitignore, with no `!` or `:` in front");
  const std::string within = "/" + plain.substr(plain.starts_with("./") ? 2 : plain.starts_with('/') ? 1 : 0);
  const auto holds = [&](const char* part) { return (within + "\n").find(part) != std::string::npos; };
  if (plain.starts_with("~/") || within == "/" ||
      std::ranges::any_of(std::array{"//", "/./", "/../", "/.\n", "/..\n"}, holds))
    throw UsageError("start at the top of the repository, with no `~`, `.`, `..` or `//`; `*` is everything");
}

}  // namespace bulkhead::policy
