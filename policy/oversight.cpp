#include "policy/oversight.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>

namespace bulkhead::policy {
namespace {

// Without a gateway's "lab/" in front, or a tag that means no version in particular.
std::string bare_model(std::string_view id) {
  std::string bare = base::to_lower(id.substr(id.rfind('/') + 1));
  for (const std::string_view tag : {"-latest", ":latest"}) {
    if (bare.ends_with(tag)) bare.resize(bare.size() - tag.size());
  }
  return bare;
}

// "-20250929", "-2025-08-07" or "-002", but not the "-1" that makes one model another.
bool is_version_suffix(std::string_view rest) {
  return rest.starts_with('-') && rest.find_first_not_of("-0123456789") == std::string_view::npos &&
         base::split(rest.substr(1), '-').front().size() >= 3;
}

}  // namespace

bool same_model(std::string_view pinned, std::string_view served) {
  const std::string wanted = bare_model(pinned);
  const std::string got = bare_model(served);
  // A family's name, such as "sonnet", which the agent program resolves.
  if (wanted.find_first_of("-.:0123456789") == std::string::npos) {
    return ("-" + got + "-").find("-" + wanted + "-") != std::string::npos;
  }
  return got == wanted || (got.starts_with(wanted) && is_version_suffix(got.substr(wanted.size())));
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
