#include "clone/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <system_error>
#include <thread>
#include <vector>

namespace bulkhead::clone {

std::size_t threads_for(std::size_t items, std::size_t items_each) {
  constexpr unsigned kMostUseful = 8;
  static const std::size_t cores = std::clamp(std::thread::hardware_concurrency(), 1U, kMostUseful);
  return std::min(cores, 1 + items / items_each);
}

void in_parallel(std::size_t count, std::size_t threads, const std::function<void(std::size_t)>& job) {
  std::atomic<std::size_t> next = 0;
  std::atomic_flag failed;
  std::exception_ptr failure;
  const auto work = [&] {
    try {
      for (std::size_t at = next++; at < count; at = next++) job(at);
    } catch (...) {
      next = count;
      if (!failed.test_and_set()) failure = std::current_exception();
    }
  };
  std::vector<std::jthread> helpers;
  try {
    while (helpers.size() + 1 < std::min(threads, count)) helpers.emplace_back(work);
    work();
  } catch (const std::system_error&) {
    work();  // a host at its limit of threads is only slower
  }
  helpers.clear();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace bulkhead::clone
