#pragma once

#include <string>
#include <string_view>

namespace bulkhead::runner {

// A check's output for an agent's prompt: each long run of passing tests, with the headings that have only
// passes below them, is replaced by a count. Every other line is kept as it is.
std::string without_passing_lines(std::string_view output);

}  // namespace bulkhead::runner
