#include "runner/checks/confidence.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "policy/check.h"

namespace bulkhead::runner {
namespace {

// The standard library has the normal distribution's integral but not its inverse.
double normal_quantile(double probability) {
  double low = -10;
  double high = 10;
  for (int step = 0; step < 60; ++step) {
    const double middle = (low + high) / 2;
    (std::erfc(-middle / std::numbers::sqrt2) / 2 < probability ? low : high) = middle;
  }
  return low;
}

}  // namespace

int runs_for_flake_rate(double flake_rate, double confidence) {
  const double runs = std::ceil(std::max(3.0, -std::log1p(-confidence)) / flake_rate);
  return static_cast<int>(std::clamp<double>(runs, policy::ProbeSettings::kLeastRuns, 1e9));
}

double flake_rate_bound(int runs, double confidence) {
  return 1 - std::pow(1 - confidence, 1.0 / runs);
}

double wilson_lower_bound(int agreeing, int runs, double confidence) {
  if (runs == 0) return 0;
  const double n = runs;
  const double share = agreeing / n;
  const double z = normal_quantile(confidence);
  const double spread = z * std::sqrt(share * (1 - share) / n + z * z / (4 * n * n));
  return std::max(0.0, (share + z * z / (2 * n) - spread) / (1 + z * z / n));
}

}  // namespace bulkhead::runner
