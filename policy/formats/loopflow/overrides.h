#pragma once

#include "policy/formats/loopflow/sources.h"

// `useOverrides`, which only the JSON IR can say. Its reader has checked the shape of each patch.
namespace bulkhead::policy::loopflow {

// Each replaces a key whole, as the file's own line would.
void override_config(Source& source);
// Objects are merged and lists are replaced. A target that is no stage or loop is a refusal.
void override_stages(Source& source);

}  // namespace bulkhead::policy::loopflow
