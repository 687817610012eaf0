#include "zones/bridge/tunnel.h"

#include <sys/socket.h>

#include <array>
#include <thread>

namespace bulkhead::zones {

void pump(int from, int to) noexcept {
  std::array<char, 65536> chunk;
  try {
    while (const auto size = base::checked("read", [&] { return ::read(from, chunk.data(), chunk.size()); }))
      base::write_all(to, {chunk.data(), static_cast<std::size_t>(size)});
  } catch (const std::exception&) {
    return;  // a peer that has gone is an end like any other
  }
}

void pump_sockets(int first, int second) {
  const auto one_way = [](int from, int to) {
    pump(from, to);
    ::shutdown(to, SHUT_WR);
  };
  const std::jthread back(one_way, second, first);
  one_way(first, second);
}

}  // namespace bulkhead::zones
