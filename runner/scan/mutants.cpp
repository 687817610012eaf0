#include "runner/scan/mutants.h"

#include <array>
#include <optional>

#include <fmt/format.h>

#include "base/text.h"

namespace bulkhead::runner {
namespace {

struct Swap {
  std::string_view from;
  std::string_view to;
};

// Spaces keep an operator apart from a sign, a pointer or a template, where a swap would not compile.
constexpr auto kSwaps = std::to_array<Swap>({
    {"===", "!=="},    {"!==", "==="},    {"==", "!="},      {"!=", "=="},      {" <= ", " > "},
    {" >= ", " < "},   {" < ", " >= "},   {" > ", " <= "},   {" + ", " - "},    {" - ", " + "},
    {" * ", " + "},    {" / ", " * "},    {"+=", "-="},      {"-=", "+="},      {" && ", " || "},
    {" || ", " && "},  {"and", "or"},     {"or", "and"},     {"-eq", "-ne"},    {"-ne", "-eq"},
    {"true", "false"}, {"false", "true"}, {"True", "False"}, {"False", "True"}, {"0", "1"},
    {"1", "2"},        {"2", "3"},
});

std::optional<std::size_t> find_token(std::string_view line, std::string_view token) {
  for (auto at = line.find(token); at != std::string_view::npos; at = line.find(token, at + 1)) {
    const auto end = at + token.size();
    const bool joined_before = is_word_character(token.front()) && at > 0 && is_word_character(line[at - 1]);
    const bool joined_after =
        is_word_character(token.back()) && end < line.size() && is_word_character(line[end]);
    if (!joined_before && !joined_after) return at;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Mutant> mutants_of(std::string_view path, std::string_view text,
                               const std::set<std::size_t>& lines, std::size_t limit) {
  const std::string code = bare_code(path, text);
  std::vector<Mutant> mutants;
  Mutant without{.change = "the changed lines removed", .text = std::string(text)};
  std::size_t number = 0;
  for (const std::string_view line : base::lines(code)) {
    if (!lines.contains(++number) || base::trim(line).empty() || mutants.size() >= limit) continue;
    const auto start = static_cast<std::size_t>(line.data() - code.data());
    without.text.replace(start, line.size(), line.size(), ' ');
    without.line = number;
    for (const auto& [from, to] : kSwaps) {
      const auto at = find_token(line, from);
      if (!at) continue;
      mutants.push_back({number, fmt::format("{} to {}", base::trim(from), base::trim(to)),
                         std::string(text).replace(start + *at, from.size(), to)});
      break;
    }
  }
  if (mutants.empty() && without.line != 0 && limit > 0) mutants.push_back(std::move(without));
  return mutants;
}

}  // namespace bulkhead::runner
