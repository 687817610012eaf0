#include "policy/formats/loop_file/diagnostic.h"

#include <algorithm>
#include <optional>

namespace bulkhead::policy {
namespace {

constexpr std::size_t kLongestCitation = 80;

// Insertions, deletions, substitutions and swaps of neighbours.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<std::size_t>> cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] = std::min(
          {cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
    }
  }
  return cost[a.size()][b.size()];
}

// So that maxIterations, max-iterations and max_iterations are the same word.
std::string letters_of(std::string_view word) {
  std::string letters = base::to_lower(word);
  std::erase_if(letters, [](char letter) { return letter == '_' || letter == '-' || letter == ' '; });
  return letters;
}

std::optional<std::string> closest_word(std::string_view word, const base::Strings& candidates) {
  if (word.size() > kLongestCitation) return std::nullopt;
  const std::string typed = letters_of(word);
  std::optional<std::string> best;
  std::size_t to_beat = std::max<std::size_t>(1, typed.size() / 3) + 1;
  for (const auto& candidate : candidates) {
    if (candidate.size() > kLongestCitation) continue;
    if (const auto distance = edit_distance(typed, letters_of(candidate)); distance < to_beat) {
      to_beat = distance;
      best = candidate;
    }
  }
  return best;
}

}  // namespace

bool has_errors(const Diagnostics& diagnostics) {
  return std::ranges::find(diagnostics, Severity::error, &Diagnostic::severity) != diagnostics.end();
}

std::string describe(const Diagnostic& diagnostic, std::string_view file) {
  std::string place(file);
  if (diagnostic.at.line > 0) place += ":" + std::to_string(diagnostic.at.line);
  if (diagnostic.at.column > 0) place += ":" + std::to_string(diagnostic.at.column);
  return place + ": " + diagnostic.message;
}

std::string did_you_mean(std::string_view word, const base::Strings& candidates) {
  const auto meant = closest_word(word, candidates);
  return meant ? "; did you mean " + cite(*meant) + "?" : "";
}

std::string cite(std::string_view text) {
  const std::string_view shown = text.substr(0, std::min(text.find('\n'), kLongestCitation));
  return "`" + base::printable(shown) + (shown.size() < text.size() ? "...`" : "`");
}

}  // namespace bulkhead::policy
