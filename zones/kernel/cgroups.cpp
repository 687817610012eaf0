#include "zones/kernel/cgroups.h"

#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <thread>

namespace bulkhead::zones {

void remove_cgroups(const base::Strings& folders) noexcept {
  // A group stays busy until the kernel has finished with its last process, which can be after the reaping.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  for (const auto& folder : folders) {
    while (::rmdir(folder.c_str()) != 0 && errno == EBUSY && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }
}

}  // namespace bulkhead::zones
