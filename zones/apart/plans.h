#pragma once

#include "zones/native/protocol.h"

namespace bulkhead::zones {

struct PlansApart {
  StepPlan agent;
  StepPlan commands;
};

// What the inits are told for a step that has Step::apart. The variables are those of each zone's image.
PlansApart plan_apart(const Step& step, const policy::ZonePolicy& policy,
                      const base::Environment& agent_variables, const base::Environment& command_variables);

}  // namespace bulkhead::zones
