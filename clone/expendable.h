#pragma once

#include <cstdint>
#include <string>
#include <system_error>
#include <vector>

#include "clone/disk.h"

// Choosing the files to do without, when there is no room for all.
namespace bulkhead::clone {

struct SizedPath {
  std::uint64_t bytes = 0;
  std::string path;

  auto operator<=>(const SizedPath&) const = default;
};

// Takes the largest files out until the rest have at most `total` bytes, and returns their paths. The rest
// are left in order of size.
base::Strings take_largest_beyond(std::vector<SizedPath>& files, std::uint64_t total);

// A quota counts too.
bool means_disk_is_full(const std::system_error& error);

// Deletes files at and beneath `places`, the largest first, until `bytes` are freed or some thousands are
// gone. Returns their paths; none when nothing is left that takes up space.
base::Strings delete_largest_files(Disk& disk, const base::Strings& places, std::uint64_t bytes);

}  // namespace bulkhead::clone
