#pragma once

#include <optional>
#include <string_view>

#include "base/text.h"

namespace bulkhead::policy::loopflow {

// What `for each` goes over, each item as it was written: the `## ` sections of a file named *.md, or else
// the entries of the first YAML list that is at the root or directly under a key there. Nothing for a file
// that has content but none of those.
std::optional<base::Strings> items_of(std::string_view name, std::string_view text);

}  // namespace bulkhead::policy::loopflow
