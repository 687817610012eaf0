#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace bulkhead::zones {

struct ProcessInfo {
  pid_t pid = 0;
  bool running = false;  // or waiting for a disk
  std::uint64_t cpu_ticks = 0;
  std::uint64_t resident_bytes = 0;
};

// The processes in a zone's procfs, apart from its init.
std::vector<ProcessInfo> list_processes(int proc);

// The number on the line that starts with `key`, in one of the kernel's "key value" files.
std::optional<std::uint64_t> keyed_number(std::string_view table, std::string_view key);

}  // namespace bulkhead::zones
