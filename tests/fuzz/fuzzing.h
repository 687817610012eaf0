#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace bulkhead {

inline void require(bool holds) {
  if (!holds) std::abort();
}

// Each fuzzer defines this.
void fuzz(std::string_view input);

}  // namespace bulkhead

// NOLINTNEXTLINE(misc-definitions-in-headers): a fuzzer is one translation unit.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  bulkhead::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
