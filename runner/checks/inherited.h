#pragma once

#include <string>
#include <vector>

#include "runner/engine/engine.h"

namespace bulkhead::runner {

// The id of an item that no change to the files can answer.
inline constexpr const char* kRejectedEarlier = "rejected_earlier";

// For a follow-up of a run that did not succeed: what a person must still accept in `commit`, though this
// run's own check, which may be another, finds no fault with it. What `found` has already is left out.
std::vector<records::ReviewItem> inherited_review(Engine& engine, const std::string& commit,
                                                  const std::vector<records::ReviewItem>& found);

}  // namespace bulkhead::runner
