#pragma once

#include <string_view>

#include "policy/formats/loopspec/field.h"
#include "policy/formats/loopspec/spec.h"

// `artifacts` and `notify`: what may leave a run.
namespace bulkhead::policy::loopspec {

Artifacts read_artifacts(const Field& field);
Notify read_notify(const Field& field);

// Whether the file at that path is one of the artifacts. A wildcard admits no secret and no active content.
bool is_artifact(const Artifacts& artifacts, std::string_view path);
// Whether the bytes are what the path's extension says.
bool suits_extension(std::string_view path, std::string_view bytes);

}  // namespace bulkhead::policy::loopspec
