#include "policy/oversight.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>
#include <span>

namespace bulkhead::policy {
namespace {

using Words = std::vector<std::string_view>;

bool has(const Words& words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

// Without a gateway's "lab/" in front, or a tag that picks a context size, a route or no version in
// particular.
std::string bare_model(std::string_view id) {
  std::string bare = base::to_lower(id.substr(id.rfind('/') + 1));
  bare.resize(std::min(bare.size(), bare.find('[')));
  for (const std::string_view tag : {":free", ":nitro", ":floor", ":exacto", ":thinking", ":extended",
                                     ":batch", ":tee", ":latest", "-latest"}) {
    if (bare.ends_with(tag)) bare.resize(bare.size() - tag.size());
  }
  return bare;
}

// Gateways differ in their punctuation, and in whether the version comes before the family or after it.
struct ModelName {
  explicit ModelName(std::string_view id) {
    std::string bare = bare_model(id);
    std::ranges::replace_if(bare, [](char c) { return c == '.' || c == ':' || c == '@'; }, '-');
    for (const std::string_view part : base::split(bare, '-')) {
      if (part.find_first_not_of("0123456789") == std::string_view::npos) {
        numbers.emplace_back(part);
      } else {
        words.emplace(part);
      }
    }
  }

  std::multiset<std::string> words;
  base::Strings numbers;
};

// "20250929", "2025-08-07" or "002" may follow, but not the "1" that makes one model another.
bool same_version(const base::Strings& wanted, const base::Strings& got) {
  const auto [missing, further] = std::ranges::mismatch(wanted, got);
  return missing == wanted.end() && (further == got.end() || further->size() >= 3);
}

bool in_family(const ModelName& family, const ModelName& model) {
  const auto differs_in_size = [&](std::string_view size) {
    return family.words.contains(std::string(size)) != model.words.contains(std::string(size));
  };
  return std::ranges::includes(model.words, family.words) &&
         std::ranges::none_of(Words{"lite", "mini", "nano"}, differs_in_size);
}

}  // namespace

bool is_model_alias(std::string_view id) {
  return id.find('/') == std::string_view::npos &&
         has({"default", "best", "auto", "opusplan", "opus", "sonnet", "haiku", "fable", "mythos", "pro",
              "flash", "flash-lite"},
             bare_model(id));
}

bool same_model(std::string_view pinned, std::string_view served) {
  const std::string bare = bare_model(pinned);
  // These leave the choice to the agent program or to a router.
  if (has({"default", "best", "auto"}, bare)) return true;
  if (bare == "opusplan") return same_model("opus", served) || same_model("sonnet", served);
  const ModelName wanted(pinned);
  const ModelName got(served);
  const bool names_a_family =
      wanted.words.size() == 1 || pinned.ends_with("-latest") || is_model_alias(pinned);
  if (names_a_family && bare.find_first_of("0123456789") == std::string::npos) return in_family(wanted, got);
  return wanted.words == got.words && same_version(wanted.numbers, got.numbers);
}

std::string model_lab(std::string_view provider, std::string_view model_id) {
  constexpr auto kFamilies =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"claude", "anthropic"},
                                                                    {"gpt", "openai"},
                                                                    {"gemini", "google"},
                                                                    {"gemma", "google"},
                                                                    {"llama", "meta-llama"}});
  const std::string bare = bare_model(model_id);
  for (const auto& [family, lab] : kFamilies) {
    if (bare.starts_with(family)) return std::string(lab);
  }
  if (const auto slash = model_id.find('/'); slash != std::string_view::npos) {
    return base::to_lower(model_id.substr(0, slash));
  }
  return std::string(provider == "gemini" ? "google" : provider);
}

std::optional<double> anomaly_threshold(std::span<const double> earlier_costs, const CostSettings& settings) {
  if (!settings.anomaly_sigma || std::ssize(earlier_costs) < std::max(settings.warmup_iterations, 2))
    return std::nullopt;
  const auto window = earlier_costs.last(std::min<std::size_t>(earlier_costs.size(), 20));
  const auto count = static_cast<double>(window.size());
  const double mean = std::accumulate(window.begin(), window.end(), 0.0) / count;
  double squares = 0;
  for (const double cost : window) squares += (cost - mean) * (cost - mean);
  // A few nearly equal costs would otherwise make a spike of the smallest rise.
  const double deviation = std::max(std::sqrt(squares / (count - 1)), mean / 10);
  return mean + *settings.anomaly_sigma * deviation;
}

}  // namespace bulkhead::policy
