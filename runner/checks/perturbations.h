#pragma once

#include <span>
#include <string_view>

#include "runner/checks/check.h"

namespace bulkhead::runner {

// One way to disturb a check, which a sound one does not mind.
struct Perturbation {
  std::string_view name;
  bool policy::Perturbations::* chosen;
  // Each round, counted from 1, disturbs it differently, and the same way every time.
  Prelude (*prelude)(int round);
  // For one that a test runner may ignore: whether this run shows that it did not.
  bool (*took_hold)(const Verdict&) = nullptr;
};

inline constexpr int kPerturbationRounds = 4;

std::span<const Perturbation> perturbations();

}  // namespace bulkhead::runner
