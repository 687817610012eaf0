#pragma once

#include <cstdint>
#include <ctime>
#include <vector>

#include "base/files.h"

namespace bulkhead::zones {

// Measures how much a folder that zones write has grown since the first of them: the size of the files
// created or changed since then. A walk is dear, so one is made only when the whole file system has grown
// enough for the limit to be in reach.
class DiskMeter {
 public:
  DiskMeter(base::Path folder, std::uint64_t limit);

  // Bytes that can still be written; zero once the limit is passed. `zone_proc` is the running zone's
  // procfs, through which files are found that are deleted but still open.
  std::uint64_t headroom(const std::vector<int>& zone_procs);

 private:
  std::uint64_t used_on_file_system() const;

  base::Path folder_;
  std::uint64_t limit_;
  timespec since_{};
  std::uint64_t last_used_;
  std::uint64_t at_most_ = 0;
};

}  // namespace bulkhead::zones
