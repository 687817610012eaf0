#pragma once

#include "policy/formats/loopspec/field.h"
#include "policy/formats/loopspec/spec.h"

namespace bulkhead::policy::loopspec {

// Warns of each key that does nothing in `run`, or nothing beside the file's other keys.
void report_idle_keys(const Spec& spec, const Field& document);

}  // namespace bulkhead::policy::loopspec
