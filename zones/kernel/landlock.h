#pragma once

#include <cstdint>

#include "base/files.h"
#include "zones/runtime.h"

namespace bulkhead::zones {

// A ruleset that denies all the access to files that this kernel's Landlock can, except what is allowed.
// Where the kernel has no Landlock, it does nothing.
class Landlock {
 public:
  enum class Access {
    read,
    run,      // and read
    devices,  // and write to what exists
    data,     // all but executing, and making a socket to listen at
    all,
  };

  // Zero without Landlock.
  static int abi();
  // Whether it can keep a process from connecting to a Unix socket that it can see.
  static bool guards_sockets();
  static Layer layer();

  Landlock();
  // For a file, or all beneath a folder. A missing path is passed over.
  void allow(const base::Path& path, Access access);
  // Binds the calling thread and its future children.
  void enforce();

 private:
  std::uint64_t handled_ = 0;
  base::Fd ruleset_;
};

}  // namespace bulkhead::zones
