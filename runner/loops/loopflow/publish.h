#pragma once

#include <string>

#include "runner/loops/loopflow/run.h"

// What a file's `git` block asks to be published, and what the operator's flags allow of that.
namespace bulkhead::runner::loopflow {

// Throws policy::UsageError for a flag that the file has no use for, or that lacks what it needs.
void vet_publishing(const Program& program, const policy::RunSettings& settings);
// What the file asks for that no flag allows, for the operator; empty if nothing.
std::string unconsented(const Program& program, const policy::PublishSettings& consent);
// Returns what was done, for the run's message. A failure halts the run, and `resume` tries again.
std::string publish(Run& run, const std::string& commit);

}  // namespace bulkhead::runner::loopflow
