#pragma once

#include <cstddef>

namespace bulkhead::proxy {

inline constexpr std::size_t kMaxHeaderBytes = 64 << 10;

}  // namespace bulkhead::proxy
