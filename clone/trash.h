#pragma once

#include "base/files.h"

// Removing a large tree takes as long as writing it, and nobody needs to wait for that.
namespace bulkhead::clone {

// Moves a large folder into the trash beneath `cache`, which a detached program then empties. A small one is
// emptied on the spot, as is any when room is short. The caller removes whatever is still at `path`.
void throw_away(const base::Path& path, const base::Path& cache) noexcept;

// Waits for whoever is emptying it, and removes what they left.
void empty_trash(const base::Path& cache);

}  // namespace bulkhead::clone
