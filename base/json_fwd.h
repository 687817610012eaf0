#pragma once

#include <nlohmann/json_fwd.hpp>

namespace bulkhead::base {

// Keys keep their order, so that logs and receipts read as they were written.
using Json = nlohmann::ordered_json;

}  // namespace bulkhead::base
