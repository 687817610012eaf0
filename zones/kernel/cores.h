#pragma once

#include <cstdint>
#include <vector>

namespace bulkhead::zones {

// At most `count` of the cores that this process may use, from `first` onwards, in order.
std::vector<int> choose_cores(std::uint64_t count, int first);
void keep_to_cores(const std::vector<int>& cores);

}  // namespace bulkhead::zones
