#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "base/fd.h"
#include "base/text.h"
#include "proxy/control/messages.h"
#include "runner/egress/proxy_process.h"

namespace bulkhead::runner {

// A zone that the proxy is serving. A client that ignores the proxy's variables needs a listener on its very
// port, so a port that is granted later is opened with one of the zone's spare sockets.
struct OpenZone {
  proxy::Order order = proxy::Order::begin;
  proxy::StepStart start;
  std::set<std::uint16_t> ports;  // that have been opened, or tried
  std::vector<base::Fd> spares;

  // Opens those that are new. Returns a sentence for each that could not be.
  base::Strings open(const std::set<std::uint16_t>& granted, ProxyProcess& proxy);
};

}  // namespace bulkhead::runner
