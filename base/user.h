#pragma once

#include <string>

namespace bulkhead::base {

// The name of this process's user, or the uid where it has none.
std::string user_name();

}  // namespace bulkhead::base
