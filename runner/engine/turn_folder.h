#pragma once

#include <memory>
#include <optional>

#include "runner/record/journal.h"

namespace bulkhead::clone {
class LiveTree;
}

// What lies in and beside a work tree only while an agent has its turn there. `folder` is a workspace's own,
// which holds the tree as `work`.
namespace bulkhead::runner {

// In the top of the tree. The agent's notes are put there for its turn, and taken out before its work is
// recorded.
inline const std::string kNotesFile = ".bulkhead-notes.md";

void put_notes(const base::Path& folder, std::string_view notes, std::optional<base::Owner> owner);
// Nothing if the agent removed them, or left anything but a file of a modest size.
std::optional<std::string> take_notes(const base::Path& folder);

// Says that the tree may hold edits which no commit has. Until it is withdrawn, the folder must not be
// deleted.
struct OpenTurn {
  int iteration = 0;
  std::uint64_t effect = 0;  // the number that its record will have
  std::string commit;        // that the turn started from
  std::string parent;        // of the commit that will record it
  bool has_notes = false;
  STORED_MEMBERS(iteration, effect, commit, parent, has_notes)
};
void open_turn(const base::Path& folder, const OpenTurn& turn, std::string_view leftovers);
void close_turn(const base::Path& folder);

bool has_open_turn(const RunDir& run);
// The edits so far of a turn that is under way, for another process to show. Null if none is.
std::unique_ptr<clone::LiveTree> look_at_open_turn(const RunDir& run);

// Records the edits of each turn that is still open, since its session failed or was killed, and removes all
// the run's trees. A tree that can't be recorded stays; this returns a warning for each.
base::Strings rescue_turns(Journal& journal);

}  // namespace bulkhead::runner
