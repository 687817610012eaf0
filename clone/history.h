#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "base/files.h"

namespace bulkhead::clone {

struct Location;

// Puts exactly what `commit` reaches into the folder `packs`, from the cache where it can. The packs are hard
// links to the cache's, so they outlive it. Returns the lines that the repository's `shallow` file needs.
std::string take_history(const Location& source, const std::string& commit, const base::Path& packs,
                         const base::Path& cache);

// Removes the history that no run has started from for that long, and returns the bytes freed. It harms no
// run, whether finished, running or just starting. It also empties the trash.
std::uint64_t collect_cache(const base::Path& cache, std::chrono::seconds unused_for = std::chrono::days(7));

}  // namespace bulkhead::clone
