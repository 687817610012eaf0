#pragma once

#include <string>
#include <vector>

#include "runner/context/source_graph.h"

namespace bulkhead::runner {

struct RelevantFile {
  std::string path;
  std::string why;       // "include", or the tier that found it
  std::size_t line = 0;  // where the failure points, if it does
};

struct Clues {
  std::string commit;
  std::string subdir;  // where relative paths start
  base::Strings include;
  std::string failure;
  base::Strings changed;
};

// The most relevant first. `tiers` are of policy::kContextTiers.
std::vector<RelevantFile> relevant_files(clone::Repository& repository, SourceGraph& graph,
                                         const Clues& clues, const base::Strings& tiers);

}  // namespace bulkhead::runner
