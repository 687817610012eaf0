#pragma once

#include <string>

#include "policy/formats/loopspec/field.h"
#include "policy/formats/loopspec/spec.h"

namespace bulkhead::policy::loopspec {

// How far a loop's way of ending can be trusted.
struct Grade {
  std::string grounding;  // external, structural, mixed, agent or none
  int score = 0;          // out of 100

  char letter() const;
};

// Adds what it finds to the document's findings.
Grade grade(const Spec& spec, const Field& document);

}  // namespace bulkhead::policy::loopspec
