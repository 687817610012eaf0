#pragma once

#include <string_view>

#include "base/files.h"

namespace bulkhead::base {

std::string_view version();

// One of bulkhead's own programs or libraries, from the libexec folder beside the running one. Throws if it
// is missing.
Path helper_program(std::string_view name);

}  // namespace bulkhead::base
