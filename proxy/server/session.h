#pragma once

#include "base/fd.h"
#include "proxy/server/state.h"

namespace bulkhead::proxy {

// How a client found the proxy.
enum class Door {
  explicit_proxy,  // through HTTP_PROXY or HTTPS_PROXY
  transparent,     // by connecting to an address from the DNS stub
};

// Serves one connection from a zone to its end.
Task<> serve_connection(StepState& step, base::Fd socket, Door door);

}  // namespace bulkhead::proxy
