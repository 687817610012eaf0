#pragma once

#include <cstddef>
#include <cstdint>

namespace bulkhead::clone {

inline constexpr std::size_t kMaxFileBytes = std::size_t{1} << 30;
// The apparent size of all that one step changed. Sparse files cost a zone nothing, and us their full size.
inline constexpr std::uint64_t kMaxSnapshotBytes = std::uint64_t{16} << 30;
// Files and folders in one commit. A few nested trees can name billions.
inline constexpr std::size_t kMaxEntries = 2'000'000;
inline constexpr std::size_t kMaxDepth = 512;
inline constexpr std::size_t kMaxPathBytes = 4000;
// One .gitignore or .gitattributes.
inline constexpr std::size_t kMaxRuleFileBytes = 1 << 20;

}  // namespace bulkhead::clone
