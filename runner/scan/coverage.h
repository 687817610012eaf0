#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "runner/scan/source_text.h"

namespace bulkhead::runner {

// Which lines ran, by the file names that the report uses.
struct Coverage {
  std::map<std::string, std::map<std::size_t, bool>> files;

  double percent() const;
  // Those of `changed` that can run and did not, as "path:line". A file that the report lacks, though it has
  // others in that language, is given by its path alone.
  std::set<std::string> missed(const LineSets& changed) const;
};

// Takes lcov and Cobertura. Nothing for other text, or a report with no line in it.
std::optional<Coverage> read_coverage(std::string_view report);

}  // namespace bulkhead::runner
