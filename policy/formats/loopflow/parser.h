#pragma once

#include <string_view>

#include "policy/formats/loopflow/document.h"

namespace bulkhead::policy::loopflow {

// Reads `.loop` text, up to its first error. `project` is the config that the file's own lines amend.
// Nothing nests deeper than a hook in a parallel stage, however the text is indented.
Document parse_text(std::string_view text, const base::Json& project = base::Json::object());

}  // namespace bulkhead::policy::loopflow
