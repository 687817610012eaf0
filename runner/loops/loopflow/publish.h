#pragma once

#include <string>

#include "runner/loops/loopflow/run.h"

// Pushing a result and opening a pull request. Both happen on the host, and only where a flag says.
namespace bulkhead::runner::loopflow {

// Throws policy::UsageError for a flag that the file has no use for, or that lacks what it needs.
void vet_publishing(const Program& program, const policy::RunSettings& settings);
// What the file asks for that no flag allows, for the operator; empty if nothing.
std::string unconsented(const Program& program, const policy::PublishSettings& consent);
// Returns what was done, for the run's message. A failure halts the run, and `resume` tries again.
std::string publish(Run& run, const std::string& commit);

}  // namespace bulkhead::runner::loopflow
