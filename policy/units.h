#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace bulkhead::policy {

using Duration = std::chrono::milliseconds;

// A decimal number and one of ms, s, m, h, d; at most 100 years.
std::optional<Duration> parse_duration(std::string_view text);
// A decimal number of bytes, or of k, m, g, t (powers of 1024, in either case, with an optional "b" or "ib").
std::optional<std::uint64_t> parse_size(std::string_view text);

// Rounded, for people.
std::string format_duration(Duration duration);
std::string format_size(std::uint64_t bytes);
std::string format_usd(double usd);

}  // namespace bulkhead::policy
