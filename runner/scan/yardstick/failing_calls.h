#pragma once

#include "runner/scan/yardstick/names.h"
#include "runner/scan/yardstick/spans.h"

namespace bulkhead::runner::yardstick {

// For each kind of assertion that the code uses most, up to four, a statement that uses it and must fail.
// They have no semicolons, and their strings have double quotes. `code` has no comments or strings.
base::Strings failing_calls(Language language, std::string_view code, const std::string& mark);

}  // namespace bulkhead::runner::yardstick
