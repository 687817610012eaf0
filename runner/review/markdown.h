#pragma once

#include <string>
#include <vector>

#include "runner/review/findings.h"

namespace bulkhead::runner::review {

// A report for a pull request. Untrusted text is in code spans, where it can't link, mention or mark up.
std::string markdown_report(const Record& record, const std::vector<Finding>& findings);
// The part of it that a project's readers need. It names no user, host or key of the operator's.
std::string pull_request_description(const Record& record);

}  // namespace bulkhead::runner::review
