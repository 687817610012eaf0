#pragma once

#include <memory>
#include <string>

#include "clone/live_tree.h"
#include "clone/repository.h"
#include "runner/cli/invocation.h"
#include "runner/record/status.h"
#include "runner/record/store.h"

namespace bulkhead::runner {

// Declares --workdir. Flags take effect in the order of their declaration, so those that name files follow
// it.
void add_workdir_flag(Invocation& call);

// Declares the RUN argument, its other spelling --run-id, and --workdir. Pass `id` on to choose_run.
void add_run_argument(Invocation& call, std::string& id);

// Prints where the run stands, and makes that the command's result.
RunStatus show_status(Invocation& call, const RunDir& run);

// Says that what follows has edits which are not recorded yet, and which of them it lacks.
void tell_of_open_turn(const clone::LiveTree& tree);

// Throws policy::Halt if `gc` has removed it.
std::unique_ptr<clone::Repository> open_repository(const RunDir& run);

}  // namespace bulkhead::runner
