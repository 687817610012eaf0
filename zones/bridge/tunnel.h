#pragma once

#include <netinet/in.h>

#include <string>
#include <tuple>

#include "base/fd.h"

// No descriptor can leave a container that has a kernel of its own, so its init sends bytes instead. Outside,
// bulkhead-bridge turns them back into what the controller and the proxy expect of an init.
//
//   bridge -> init   StepPlan, on the connection that the controller accepted
//   init connects three more times, for input, output and errors
//   init connects for each connection or datagram at an egress port, and sends an Opening
//   init -> bridge   the last Report
namespace bulkhead::zones {

// The bridge's descriptors.
inline constexpr int kBridgeControllerFd = 3;
inline constexpr int kBridgeInitFd = 4;
inline constexpr int kBridgeListenerFd = 5;

inline constexpr std::size_t kLargestDatagram = 4096;

// A stream follows, or for a datagram one message with the answer.
struct Opening {
  sockaddr_in destination{};
  std::string datagram;

  auto fields() { return std::tie(destination, datagram); }
};

// Copies until either side ends.
void pump(int from, int to) noexcept;
// Both ways, passing on the end of each.
void pump_sockets(int first, int second);

}  // namespace bulkhead::zones
