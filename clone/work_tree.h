#pragma once

#include <ctime>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "clone/repository.h"
#include "zones/runtime.h"

namespace bulkhead::clone {

struct Snapshot {
  std::string commit;  // the previous one when nothing changed
  std::vector<Change> changes;
  // What was left out, such as a FIFO or a huge file, or deleted to make room. One sentence each, which
  // starts with the path. The last of a long list counts the rest.
  base::Strings skipped;
};

// What zones see as /work. Call its members only while no zone is running on it.
class WorkTree {
 public:
  // Checks `commit` out into the new folder `dir`, with a .git for the agent that bulkhead never reads.
  WorkTree(Repository& repository, const base::Path& dir, const std::string& commit,
           std::optional<base::Owner> owner);
  ~WorkTree();

  const base::Path& dir() const;
  const std::string& commit() const;
  // What a zone needs besides /work for git to work there.
  std::vector<zones::Mount> mounts() const;

  // After an editing step: commits the tree with what it changed, as the one commit on top of `parent`, or of
  // the present commit if that is empty. A path that can't be recorded keeps its earlier version there.
  // Throws policy::Halt if nothing can be.
  Snapshot record(const std::string& message, const std::string& parent = "");
  // Before any step: gives those files an earlier time, which the agent's git does not take for a change.
  void backdate(const base::Strings& paths, std::time_t time);
  // After set-up: all that it wrote stays, and stays out of the result. Returns the tracked paths that it
  // has left different from the commit.
  base::Strings keep_unrecorded();
  // Right after that: commits what it left at these paths after all, as `record` does.
  Snapshot record_left_by_tools(const base::Strings& paths, const std::string& message,
                                const std::string& parent);
  // After a check: undoes its changes to tracked files, and returns their paths. Its new files stay, out
  // of the result.
  base::Strings undo_tracked_changes();
  // Where set-up and checks have left the tree different from the commit, for record_abandoned_tree.
  std::string leftovers() const;
  // Makes the tracked files those of `commit`, which later snapshots build on.
  void restore(const std::string& commit);

 private:
  class State;

  std::unique_ptr<State> state_;
};

}  // namespace bulkhead::clone
