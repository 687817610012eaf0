#pragma once

#include <string>
#include <vector>

#include "runner/record/actions.h"

namespace bulkhead::runner::review {

// What an audit searches and hands on of a run's journal.
struct Trail {
  // Each step's own command is among them, with the kind "step".
  std::vector<Action> actions;
  base::Strings changed;       // paths, by any step, even if they were changed back
  bool lacks_actions = false;  // the journal left some out
  bool lacks_changes = false;

  // Each gives a line for the first few that match or, with none, says so if the journal can't rule a match
  // out.
  base::Strings with_command(const std::string& text) const;
  // A glob with no slash matches a name in any folder, and a folder matches all beneath it.
  base::Strings with_path(const std::string& glob) const;
};

Trail read_trail(const base::Path& folder);

}  // namespace bulkhead::runner::review
