#pragma once

#include <set>
#include <string>
#include <string_view>

namespace bulkhead::runner {

// Names of tests, or of anything else that is compared between two runs.
using Identities = std::set<std::string>;

// The members of `a` that `b` lacks, and those that it shares.
Identities difference(const Identities& a, const Identities& b);
Identities intersection(const Identities& a, const Identities& b);
// A few of them, for a message.
std::string some_of(const Identities& identities);

// Times and addresses differ between two runs of the same failure; other numbers may be its substance.
std::string without_noise(std::string_view text);

}  // namespace bulkhead::runner
