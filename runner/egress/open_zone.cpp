#include "runner/egress/open_zone.h"

#include <netinet/in.h>
#include <sys/socket.h>

namespace bulkhead::runner {

base::Strings OpenZone::open(const std::set<std::uint16_t>& granted, ProxyProcess& proxy) {
  base::Strings remarks;
  for (const std::uint16_t port : granted) {
    if (!ports.insert(port).second) continue;
    const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {}, .sin_zero = {}};
    if (spares.empty() ||
        ::bind(spares.back().get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
      remarks.push_back(
          "port " + std::to_string(port) +
          " could not be opened in the running zone, so until the next step only clients that use "
          "HTTP_PROXY and HTTPS_PROXY reach it");
      continue;
    }
    const base::Fd socket = std::move(spares.back());
    spares.pop_back();
    base::checked("listen in a zone", [&] { return ::listen(socket.get(), SOMAXCONN); });
    proxy.add_port(order, socket.get());
  }
  return remarks;
}

}  // namespace bulkhead::runner
