#pragma once

// What a number of runs says of a check's flake rate. A confidence is one-sided, and lies between 0 and 1.
namespace bulkhead::runner {

// How many runs must agree to put the rate below `flake_rate`. Never fewer than the rule of three gives.
int runs_for_flake_rate(double flake_rate, double confidence);
// The highest rate that is plausible after so many runs that all agreed.
double flake_rate_bound(int runs, double confidence);
// The lowest plausible share of agreeing runs, by Wilson's score interval.
double wilson_lower_bound(int agreeing, int runs, double confidence);

}  // namespace bulkhead::runner
