#pragma once

#include <cstddef>
#include <cstdint>

namespace bulkhead::clone {

inline constexpr std::size_t kMaxFileBytes = std::size_t{1} << 30;
// A larger file or blob is never in memory whole, but is read in pieces of the second size.
inline constexpr std::size_t kMaxHeldBytes = 8 << 20;
inline constexpr std::size_t kPieceBytes = 64 << 10;
// A larger file counts as binary. Comparing by lines takes several times a file's size in memory.
inline constexpr std::size_t kMaxComparedBytes = 16 << 20;
// The apparent size of all that one step changed. Sparse files cost a zone nothing, and us their full size.
inline constexpr std::uint64_t kMaxSnapshotBytes = std::uint64_t{16} << 30;
// Files and folders in one commit. A few nested trees can name billions.
inline constexpr std::size_t kMaxEntries = 2'000'000;
// The files that one step adds.
inline constexpr std::size_t kMaxNewFiles = kMaxEntries / 2;
inline constexpr std::size_t kMaxDepth = 512;
inline constexpr std::size_t kMaxPathBytes = 4000;
// One .gitignore or .gitattributes.
inline constexpr std::size_t kMaxRuleFileBytes = 1 << 20;
// All of either kind in one tree. Each is held in memory, and a hard link or a shared blob costs nothing.
inline constexpr std::size_t kMaxRuleBytes = 16 << 20;
// The names that one look judges, times the bytes of the ignore rules above each.
inline constexpr std::uint64_t kMaxIgnoreWork = std::uint64_t{1} << 34;
// The names in a work tree outside its ignored folders, recorded or not.
inline constexpr std::size_t kMaxWatchedNames = 2 * kMaxEntries;

}  // namespace bulkhead::clone
