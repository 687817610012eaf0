#pragma once

#include <cstdint>

namespace bulkhead::credentials {

struct Spend {
  double usd = 0;
  std::uint64_t input_tokens = 0;  // cached ones included
  std::uint64_t output_tokens = 0;
};

}  // namespace bulkhead::credentials
