#pragma once

#include "runner/review/activity.h"
#include "runner/review/html.h"

// The page's account of egress and isolation.
namespace bulkhead::runner::review {

Html hosts_section(const Record& record);
Html requests_section(const Activity& activity);
Html layers_section(Field facts);

}  // namespace bulkhead::runner::review
