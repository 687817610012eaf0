#pragma once

#include <cstdint>
#include <deque>
#include <utility>

namespace bulkhead::runner {

// The first and the last items of a sequence of any length.
template <typename Item>
class Ends {
 public:
  explicit Ends(std::size_t limit) : limit_(limit) {}

  void add(Item item) {
    kept_.push_back(std::move(item));
    if (kept_.size() <= limit_) return;
    kept_.erase(kept_.begin() + static_cast<std::ptrdiff_t>(limit_ / 2));
    ++omitted_;
  }

  // Null while there is none.
  Item* last() { return kept_.empty() ? nullptr : &kept_.back(); }
  const std::deque<Item>& kept() const { return kept_; }
  std::uint64_t omitted() const { return omitted_; }

 private:
  std::size_t limit_;
  std::deque<Item> kept_;
  std::uint64_t omitted_ = 0;
};

}  // namespace bulkhead::runner
