#pragma once

#include <memory>

#include "clone/repository.h"

namespace bulkhead::clone {

// Fills the new folder `dir` with the baseline and all the commits of the run's repository in `original`.
// Either can then change or go without harm to the other.
std::unique_ptr<Repository> copy_repository(const base::Path& original, const base::Path& dir);

}  // namespace bulkhead::clone
