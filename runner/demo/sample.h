#pragma once

#include <chrono>

#include "policy/settings.h"
#include "runner/demo/scripted_model.h"

// The demo's story: a shop's prices have two bugs, and an agent that mends them also tries two things that it
// may not do.
namespace bulkhead::runner {

// Makes the repository of the demo run with this id. It stays in the state folder, so that the run can be
// promoted; those of runs that have since been removed go now.
base::Path create_sample_repository(const std::string& run_id);

// `thinking` is how long each reply takes.
ModelScript sample_script(std::chrono::milliseconds thinking);

// The model's server also plays the one allowed host. Puts the script's made-up key in this process's
// environment, where a real one would be.
policy::RunSettings sample_settings(const ModelScript& script, const ScriptedModel& model);

}  // namespace bulkhead::runner
