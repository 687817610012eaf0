#pragma once

#include <string_view>

#include "runner/review/activity.h"
#include "runner/review/html.h"

// The page's pictures, as inline SVG that its style sheet colours.
namespace bulkhead::runner::review {

// A lane for each zone, and a bar for each step that links to its entry.
Html timeline(const Activity& activity);
Html failures_plot(const Activity& activity);
Html spend_plot(const Activity& activity);

// The class that colours a step: green, red, or its zone's name.
std::string_view step_colour(const StepEntry& step);

}  // namespace bulkhead::runner::review
