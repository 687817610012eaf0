#pragma once

#include <cstdint>

#include "base/files.h"

namespace bulkhead::credentials {

struct Spend {
  double usd = 0;
  std::uint64_t input_tokens = 0;  // cached ones included
  std::uint64_t output_tokens = 0;

  std::uint64_t tokens() const { return input_tokens + output_tokens; }
  Spend& operator+=(const Spend& other);
  friend Spend operator+(Spend a, const Spend& b) { return a += b; }
  bool operator==(const Spend&) const = default;
};

// All that a ledger holds, with unsettled requests at their reservations; zero when there is no such file.
// Writes nothing, so the run may be live. Throws if the file is damaged.
Spend recorded_spend(const base::Path& ledger);

}  // namespace bulkhead::credentials
