#include "runner/scan/identities.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/text.h"

namespace bulkhead::runner {

namespace {

// "3 s" is a time, and "3 specs" is not.
bool starts_with_time_unit(std::string_view text) {
  if (text.starts_with(' ')) text.remove_prefix(1);
  const std::string_view word =
      text.substr(0, text.substr(0, 16).find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
  constexpr auto kUnits =
      std::to_array<std::string_view>({"s", "ms", "sec", "secs", "second", "seconds", "msec", "msecs"});
  return std::ranges::count(kUnits, word) > 0;
}

}  // namespace

Identities difference(const Identities& a, const Identities& b) {
  Identities only;
  std::ranges::set_difference(a, b, std::inserter(only, only.end()));
  return only;
}

Identities intersection(const Identities& a, const Identities& b) {
  Identities both;
  std::ranges::set_intersection(a, b, std::inserter(both, both.end()));
  return both;
}

std::string some_of(const Identities& identities) {
  const auto shown = std::min<std::ptrdiff_t>(std::ssize(identities), 5);
  const auto rest = std::ssize(identities) - shown;
  return base::join({identities.begin(), std::next(identities.begin(), shown)}, ", ") +
         (rest == 0 ? "" : fmt::format(" and {} more", rest));
}

std::string without_noise(std::string_view text) {
  std::string kept;
  while (!text.empty()) {
    const bool address = text.starts_with("0x");
    const auto end =
        std::min(text.find_first_not_of(address ? "0123456789abcdefx" : "0123456789.:"), text.size());
    const std::string_view number = text.substr(0, std::max<std::size_t>(end, 1));
    text.remove_prefix(number.size());
    // Node's test runner puts the unit before the number.
    const bool time =
        starts_with_time_unit(text) || kept.ends_with("duration_ms ") || kept.ends_with("duration_ms: ");
    if (end == 0 || !(address || time)) kept += number;
  }
  return kept;
}

}  // namespace bulkhead::runner
