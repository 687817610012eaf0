#pragma once

#include "policy/formats/loop_file/yaml.h"
#include "policy/formats/loopflow/document.h"

namespace bulkhead::policy::loopflow {

// Reads a file that is the JSON IR itself. An unknown, missing or mistyped member is an error.
Document read_json_ir(const YamlNode& root);

}  // namespace bulkhead::policy::loopflow
