#pragma once

#include <cstdint>

#include "base/fd.h"
#include "zones/runtime.h"

// All of these act on the caller's own network namespace.
namespace bulkhead::zones {

void bring_up_loopback();
// Bound on every IPv4 address and, for TCP, listening.
base::Fd bind_port(Port port);
// How many packets have found no route.
std::uint64_t count_network_attempts();
// How many TCP and Unix sockets are listening.
std::size_t count_listeners();

}  // namespace bulkhead::zones
