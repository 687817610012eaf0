#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <string_view>
#include <tuple>
#include <vector>

#include "zones/native/protocol.h"

// How a container's init finds the controller. From then on the two speak as native/protocol.h describes.
//
//   init connects to kControllerSocket, which takes that one connection
//   controller -> init   ContainerPlan
//   init -> controller   the paths of the programs to cover, if asked: the container's home, its
//   /sys/fs/cgroup,
//                        and each of those programs
//
// Init ends, and the container with it, when the controller's end closes.
namespace bulkhead::zones {

inline constexpr std::string_view kContainerInit = "/run/bulkhead/init";
inline constexpr std::string_view kControllerSocket = "/run/bulkhead/controller";
inline constexpr std::string_view kHomeSeed = "/run/bulkhead/home";

// What is left for init to do, once the engine has built the container.
struct ContainerPlan {
  ProcessLimits limits;
  base::Strings scratch;     // the folders that are a tmpfs
  std::vector<Entry> links;  // to be made in those
  bool copy_home = false;    // from kHomeSeed
  std::string survey;        // a PATH on which to look for the programs that the stub must cover
  // With a kernel of its own, init answers with no descriptor and then speaks as bridge/tunnel.h describes.
  bool bridged = false;
  std::uint64_t memory_bytes = 0;  // which it must then sample

  auto fields() { return std::tie(limits, scratch, links, copy_home, survey, bridged, memory_bytes); }
};

inline sockaddr_un unix_address(std::string_view path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  return address;
}

}  // namespace bulkhead::zones
