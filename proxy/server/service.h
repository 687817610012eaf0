#pragma once

#include <functional>
#include <string>

#include "base/fd.h"

namespace bulkhead::proxy {

// The proxy's process, from its configuration to the closing of the `control` channel. It calls `confine`
// once its files are open and before it sees a byte from a zone; that returns the layers, as JSON.
void serve(base::Fd control, const std::function<std::string()>& confine);

}  // namespace bulkhead::proxy
