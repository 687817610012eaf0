#pragma once

#include <memory>
#include <optional>

#include "clone/source.h"
#include "clone/store.h"

namespace bulkhead::clone {

// Makes `dir` a repository with all that a checkout of the source needs: its history, its submodules', LFS
// content and any included uncommitted work. Refuses by name what the source has no local copy of.
std::unique_ptr<Store> take_baseline(const base::Path& dir, const std::optional<Source>& source,
                                     const base::Path& cache);

}  // namespace bulkhead::clone
