#pragma once

#include <string>

namespace bulkhead::zones {

// The zones' allowlist of zones/syscalls.h, in the JSON that container engines read.
std::string seccomp_profile();

}  // namespace bulkhead::zones
