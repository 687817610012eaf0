#pragma once

#include <vector>

#include "base/files.h"

namespace bulkhead::base {

// A private folder that is removed with its owner, like a TempDir. Its owner also holds a lock on it, which
// the kernel releases however the process ends, so one that a killed process left can be told from a live
// one.
class HeldFolder {
 public:
  explicit HeldFolder(const Path& parent = std::filesystem::temp_directory_path());
  HeldFolder(const HeldFolder&) = delete;
  HeldFolder& operator=(const HeldFolder&) = delete;
  ~HeldFolder();

  const Path& path() const { return path_; }

 private:
  Path path_;
  Fd lock_;
};

// Removes this user's held folders in `parent` whose owners have died, and returns their paths.
std::vector<Path> remove_abandoned_folders(const Path& parent, bool dry_run);

}  // namespace bulkhead::base
