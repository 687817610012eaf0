#pragma once

#include "runner/cli/screen_filter.h"

namespace bulkhead::runner {

// The caller's terminal, while a zone draws on it. Afterwards its modes are as they usually are.
class Screen {
 public:
  Screen(int fd, bool zone_reads_keys) : fd_(fd), filter_(zone_reads_keys) {}
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen() { write(filter_.restoration()); }

  void show(std::string_view piece) { write(filter_.pass(piece)); }

 private:
  void write(std::string_view bytes) const;

  int fd_;
  ScreenFilter filter_;
};

}  // namespace bulkhead::runner
