#pragma once

#include <string>
#include <vector>

#include "runner/scan/source_text.h"

namespace bulkhead::runner {

// A file with one deliberate bug.
struct Mutant {
  std::size_t line = 0;
  std::string change;  // as in "+ to -"
  std::string text;
};

// At most `limit`, one a line, each with an operator or a constant swapped. If the lines have none, the one
// mutant lacks them altogether.
std::vector<Mutant> mutants_of(std::string_view path, std::string_view text,
                               const std::set<std::size_t>& lines, std::size_t limit);

}  // namespace bulkhead::runner
