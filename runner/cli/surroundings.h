#pragma once

namespace bulkhead::runner {

// Undoes whatever this process inherited that would break it: closed standard streams, blocked signals, an
// ignored SIGCHLD, a umask against its own user, an unusable TMPDIR. Call it first, before any thread starts.
void normalise_surroundings();

}  // namespace bulkhead::runner
