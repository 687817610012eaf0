#pragma once

#include <cstddef>
#include <functional>

namespace bulkhead::clone {

// For jobs that mostly wait for a disk, which serves many requests at once.
inline constexpr std::size_t kDiskThreads = 16;

// For jobs that keep a core busy: one thread for each `items_each` items, as far as there are cores.
std::size_t threads_for(std::size_t items, std::size_t items_each);

// Calls `job` with each number below `count`, on at most `threads` threads, of which the caller's is one.
// Once all have stopped, it throws what a job threw.
void in_parallel(std::size_t count, std::size_t threads, const std::function<void(std::size_t)>& job);

}  // namespace bulkhead::clone
