#pragma once

#include <optional>
#include <string>

#include "runner/review/activity.h"
#include "runner/review/html.h"

// The page's long parts.
namespace bulkhead::runner::review {

Html hosts_section(Field facts);
Html requests_section(const Activity& activity);
Html layers_section(Field facts);
Html steps_section(const Record& record, const Activity& activity);
Html diff_section(const Record& record);

}  // namespace bulkhead::runner::review
