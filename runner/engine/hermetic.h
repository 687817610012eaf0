#pragma once

#include "policy/settings.h"
#include "runner/record/journal.h"
#include "zones/runtime.h"

// The mechanisms of policy::HermeticSettings. What throws, throws policy::Halt with the remedy.
namespace bulkhead::runner {

// Throws if the loop file expects a variable of the host's that the operator has not granted.
void check_expected_variables(const policy::RunSettings& settings);

// Tries the time zone, the locale and the clock in a real zone, since each fails silently where it is
// missing. Records the tools' versions, and throws if an earlier session had others.
void verify_hermetic(const policy::HermeticSettings& settings, zones::Runtime& runtime, Journal& journal);

// Makes a step that is about to start see the pinned time, if there is one.
void pin_clock(const policy::HermeticSettings& settings, zones::Step& step);

}  // namespace bulkhead::runner
