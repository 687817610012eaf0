#pragma once

#include <map>
#include <string>
#include <vector>

#include "runner/agents/instructions/layouts.h"
#include "runner/agents/instructions/source.h"
#include "runner/record/records.h"

namespace bulkhead::runner::instructions {

// All that one turn of an agent is given.
struct Bundle {
  std::map<std::string, File> files;                // for the agent's own folder, by their paths there
  std::vector<records::Instructions::File> loaded;  // as the sources have them
  base::Strings left_out;                           // each with the reason
};

struct Occasion {
  std::string cwd;              // where the agent starts, from the top of the repository
  bool tools_limited = false;   // the run has a list of allowed tools
  bool reads_nothing = false;   // this time, not even what the layout says that it reads by itself
  bool reads_settings = false;  // this time the repository's are harmless, and so are not left out
  bool gives_hooks = false;     // and MCP servers
};

// `operators` may be null. What can't be given is named in the bundle, and is never an error.
Bundle gather(const Layout& layout, const Source& repository, const Source* operators,
              const Occasion& occasion);

}  // namespace bulkhead::runner::instructions
