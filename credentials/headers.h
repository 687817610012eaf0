#pragma once

#include <string>
#include <utility>
#include <vector>

namespace bulkhead::credentials {

// Names are in lower case.
using Headers = std::vector<std::pair<std::string, std::string>>;

}  // namespace bulkhead::credentials
