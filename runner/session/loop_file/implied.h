#pragma once

#include "runner/session/loop_file/loop_file.h"

// What a loop.yml needs and does not say. The format has no words for a set-up or for a judge's model.
namespace bulkhead::runner {

// Where the check is a Node project's own `test` script, whose runner only a set-up could bring: gives the
// settings the one that `init` would write, and the file a request for its registry. `folder` may be empty,
// for the current one.
void imply_setup(LoopFile& file, policy::RunSettings& settings, const base::Path& folder);

// Gives a judge that has no provider the first of another lab whose key is set, and one that has no model its
// provider's usual one.
void imply_judge(policy::RunSettings& settings);

}  // namespace bulkhead::runner
