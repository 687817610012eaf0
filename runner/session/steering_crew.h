#pragma once

#include <string>

#include "runner/session/steering_socket.h"

namespace bulkhead::runner {

struct SteeredCrew {
  std::string id;  // of the run or the race
  SteeringResult result;
};

// Sends a change to all that an id stands for: a run, or each attempt of a race, and the stages that they are
// running. An empty id is this repository's latest. Throws as send_steering does if none of them takes it.
SteeredCrew steer_all_of(const std::string& id, const SteeringRequest& request);

}  // namespace bulkhead::runner
