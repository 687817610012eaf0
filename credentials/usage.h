#pragma once

#include <cstdint>
#include <optional>

namespace bulkhead::credentials {

// One request's tokens. Providers disagree on which counts include which; here no two overlap.
struct Usage {
  std::uint64_t uncached = 0;
  std::uint64_t cache_read = 0;
  std::uint64_t cache_write = 0;
  std::uint64_t cache_write_1h = 0;
  std::uint64_t output = 0;  // thinking included
  // What the provider says that it charged, where it does.
  std::optional<double> billed_usd;

  double surcharge = 1;  // on every rate, for the region that served it

  std::uint64_t input() const { return uncached + cache_read + cache_write + cache_write_1h; }
  bool operator==(const Usage&) const = default;
};

}  // namespace bulkhead::credentials
