#pragma once

#include "runner/engine/engine.h"

// Pushing a result and opening a pull request from within a run, and only where a flag says. A failure
// halts the run, and `resume` tries again.
namespace bulkhead::runner {

// As a new branch of the operator's remote. One that seems to hold a credential waits for a person first.
void push_result(Engine& engine, const std::string& commit, const std::string& branch);
// Gives its URL, which may be empty; nothing if a person chose not to try again.
std::optional<std::string> open_pull_request(Engine& engine, const std::string& title,
                                             const std::string& branch);

}  // namespace bulkhead::runner
