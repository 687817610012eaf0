#include "policy/units.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"

namespace bulkhead::policy {
namespace {

using Units = std::initializer_list<std::pair<std::string_view, double>>;

std::optional<double> scaled(std::string_view text, Units units, double most) {
  const auto digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto number = base::parse_number<double>(text.substr(0, digits));
  for (const auto& [unit, factor] : units) {
    if (number && text.substr(digits) == unit && *number * factor <= most)
      return std::round(*number * factor);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Duration> parse_duration(std::string_view text) {
  const auto millis =
      scaled(text, {{"ms", 1}, {"s", 1e3}, {"m", 6e4}, {"h", 36e5}, {"d", 864e5}}, 36525 * 864e5);
  if (!millis) return std::nullopt;
  return Duration(static_cast<Duration::rep>(*millis));
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  std::string lower = base::to_lower(text);
  if (lower.ends_with('b')) lower.pop_back();
  if (lower.ends_with('i')) lower.pop_back();
  const auto bytes =
      scaled(lower, {{"", 1}, {"k", 0x1p10}, {"m", 0x1p20}, {"g", 0x1p30}, {"t", 0x1p40}}, 0x1p60);
  if (!bytes) return std::nullopt;
  return static_cast<std::uint64_t>(*bytes);
}

std::string format_duration(Duration duration) {
  const auto millis = duration.count();
  const auto seconds = millis / 1000;
  if (millis < 1000) return fmt::format("{}ms", millis);
  if (seconds < 60) return fmt::format("{:.3g}s", static_cast<double>(millis - millis % 100) / 1000);
  const auto pair = [](auto large, char unit, auto small, char subunit) {
    return small == 0 ? fmt::format("{}{}", large, unit)
                      : fmt::format("{}{} {}{}", large, unit, small, subunit);
  };
  return seconds < 3600 ? pair(seconds / 60, 'm', seconds % 60, 's')
                        : pair(seconds / 3600, 'h', seconds / 60 % 60, 'm');
}

std::string format_size(std::uint64_t bytes) {
  auto size = static_cast<double>(bytes);
  for (const char* unit : {"B", "KiB", "MiB", "GiB"}) {
    if (size < 1024) return fmt::format("{:g} {}", std::round(size * 10) / 10, unit);
    size /= 1024;
  }
  return fmt::format("{:g} TiB", std::round(size * 10) / 10);
}

std::string format_usd(double usd) {
  return fmt::format("${:.{}f}", usd, usd > 0 && usd < 0.1 ? 4 : 2);
}

}  // namespace bulkhead::policy
