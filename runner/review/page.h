#pragma once

#include <string>
#include <vector>

#include "runner/review/findings.h"

namespace bulkhead::runner::review {

// One file that fetches nothing, runs no script but its own, and can be read without that.
std::string html_report(const Record& record, const std::vector<Finding>& findings);

}  // namespace bulkhead::runner::review
