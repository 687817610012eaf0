#pragma once

#include <string>

#include "base/files.h"
#include "policy/formats/loopspec/spec.h"

namespace bulkhead::runner {

// A workflow that calls the step script at that path, and waits on a form at each gate. Of the loop file it
// has only the id, the inputs' names and the schedule's numbers, since n8n would evaluate other text.
std::string n8n_workflow(const policy::loopspec::Spec& spec, const base::Path& step_script);

}  // namespace bulkhead::runner
