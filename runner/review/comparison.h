#pragma once

#include <string>
#include <vector>

#include "runner/record/race.h"
#include "runner/review/html.h"
#include "runner/review/record.h"

// A race's attempts side by side.
namespace bulkhead::runner::review {

// Plain text. The first row has the headings; there is none if there is nothing to compare.
using Comparison = std::vector<base::Strings>;

Comparison compare(const std::vector<Contender>& ranked);
// The race of an attempt that is in this user's store.
Comparison attempts_beside(const Record& record);

// In columns, with a line end after each row.
std::string comparison_text(const Comparison& comparison);
Html comparison_section(const Comparison& comparison);

}  // namespace bulkhead::runner::review
