#pragma once

#include "runner/review/activity.h"
#include "runner/review/html.h"

namespace bulkhead::runner::review {

// Each iteration, with its steps, their actions and diffs, and what happened between them.
Html story_section(const Record& record, const Activity& activity);

// The class that gives the style sheet's colours for a tone.
std::string_view tone_class(Tone tone);

}  // namespace bulkhead::runner::review
