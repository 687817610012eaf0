#include "zones/kernel/cores.h"

#include <sched.h>

#include <algorithm>

#include "base/fd.h"

namespace bulkhead::zones {

std::vector<int> choose_cores(std::uint64_t count, int first) {
  cpu_set_t allowed;
  base::checked("sched_getaffinity", [&] { return ::sched_getaffinity(0, sizeof allowed, &allowed); });
  std::vector<int> cores;
  for (int step = 0; step < CPU_SETSIZE && cores.size() < count; ++step) {
    if (const int core = (first + step) % CPU_SETSIZE; CPU_ISSET(core, &allowed)) cores.push_back(core);
  }
  std::ranges::sort(cores);
  return cores;
}

void keep_to_cores(const std::vector<int>& cores) {
  cpu_set_t kept{};
  for (const int core : cores) CPU_SET(core, &kept);
  base::checked("sched_setaffinity", [&] { return ::sched_setaffinity(0, sizeof kept, &kept); });
}

}  // namespace bulkhead::zones
