#pragma once

#include <string>

#include "runner/review/activity.h"
#include "runner/review/html.h"
#include "runner/review/patch.h"

namespace bulkhead::runner::review {

// The files that stopped the run, wait for review, or have a say in what the check runs.
Marks marks_of(const Record& record, const Activity& activity);

// The id of that file's entry. `scope` tells the diffs of one page apart.
std::string file_anchor(std::string_view scope, const std::string& path);
// An entry for each file. The first are open, up to `open_lines` lines in all, and so is any with a mark.
Html file_entries(const Patch& patch, std::string_view scope, std::size_t open_lines);

inline constexpr std::string_view kResultScope = "result";
// From the baseline to the result, with an index.
Html diff_section(const Record& record, const Activity& activity);

}  // namespace bulkhead::runner::review
