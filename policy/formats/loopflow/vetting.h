#pragma once

#include "policy/formats/loopflow/sources.h"

namespace bulkhead::policy::loopflow {

// Names, in the source's document, each line that a run would refuse or not act on.
void vet_source(Source& source, bool outermost);
// The run's git policy, as in the IR: the first file's, less any push that another file or a loop forbids.
base::Json settle_git(Sources& sources);

}  // namespace bulkhead::policy::loopflow
