#pragma once

#include <cstddef>
#include <string>

#include "clone/repository.h"

namespace bulkhead::runner {

// The start and the end of the changes between two commits, for a person or a model to read.
std::string ends_of_diff(clone::Repository& repository, const std::string& from, const std::string& to,
                         std::size_t limit);

}  // namespace bulkhead::runner
