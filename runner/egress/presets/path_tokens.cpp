#include "runner/egress/presets/path_tokens.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/system.h"

namespace bulkhead::runner::presets {
namespace {

// A token is masked in responses, so a short word that is taken for one would spoil packages.
constexpr std::size_t kShortestNamedToken = 8;
constexpr std::size_t kShortestOtherToken = 16;

// Names seldom go from letters to digits, or from small letters to capitals. Tokens often do.
bool looks_random(std::string_view part) {
  constexpr int kFewestTurns = 4;
  int turns = 0;
  for (std::size_t at = 1; at < part.size(); ++at) {
    const auto one = static_cast<unsigned char>(part[at - 1]);
    const auto next = static_cast<unsigned char>(part[at]);
    if (std::isalnum(one) == 0 || std::isalnum(next) == 0) continue;
    if ((std::isdigit(one) == 0) != (std::isdigit(next) == 0) ||
        (std::islower(one) != 0 && std::isupper(next) != 0))
      ++turns;
  }
  return part.size() >= kShortestOtherToken && turns >= kFewestTurns;
}

bool names_a_secret(const std::string& variable) {
  constexpr std::array kWords{"token", "key", "secret", "pass", "auth", "credential", "entitlement"};
  const std::string name = base::to_lower(variable);
  return std::ranges::any_of(kWords, [&](const char* word) { return name.find(word) != std::string::npos; });
}

}  // namespace

base::Strings path_tokens(const policy::Url& url) {
  const auto parts = base::split(std::string_view(url.target).substr(1), '/');
  base::Strings tokens;
  for (const auto& [name, value] : base::own_environment()) {
    if (value.size() < kShortestNamedToken || url.target.find(value) == std::string::npos) continue;
    const bool is_long_part = value.size() >= kShortestOtherToken && std::ranges::count(parts, value) > 0;
    if (is_long_part || names_a_secret(name)) tokens.push_back(value);
  }
  // Azure names projects and feeds by ids, which are no secret.
  if (std::ranges::count(parts, "_packaging") == 0) {
    for (const std::string_view part : parts) {
      if (looks_random(part)) tokens.emplace_back(part);
    }
  }
  // There the first folder is "public", "basic" or a token.
  if (url.endpoint.host.name() == "dl.cloudsmith.io" && parts.front().size() >= kShortestNamedToken)
    tokens.emplace_back(parts.front());
  // One may be part of another.
  std::ranges::stable_sort(tokens, std::greater(), [](const std::string& token) { return token.size(); });
  return tokens;
}

}  // namespace bulkhead::runner::presets
