#pragma once

#include <string>

#include "runner/checks/verdict.h"

namespace bulkhead::runner {

// Shell commands that run in the check's zone just before it, to try it under other conditions. The engine
// undoes what they do to tracked files. They need no program but `sh`.
class Prelude {
 public:
  // Paths start at the top of the repository. A symbolic link is left alone.
  Prelude& write(const std::string& path, std::string_view content);

  Prelude& add(std::string_view commands);

  // Shows a folder of the host's, and copies all that it holds over the tree. This one needs `cp`.
  Prelude& lay_over(const base::Path& folder);

  const std::string& script() const { return script_; }
  const std::vector<zones::Mount>& mounts() const { return mounts_; }

 private:
  std::vector<zones::Mount> mounts_;
  std::string script_;
};

// A check's command, and what its ending means.
class Check {
 public:
  // The command finds `paths` in "$@", and in $BULKHEAD_CHANGED one a line.
  Check(Engine& engine, std::string command, int success_status, base::Strings paths = {})
      : engine_(engine),
        command_(std::move(command)),
        success_status_(success_status),
        paths_(std::move(paths)) {}

  Engine& engine() const { return engine_; }
  const std::string& command() const { return command_; }
  // One capture gives the verdict and the tests. `role` names the step in the journal.
  Verdict run(Workspace& where, const std::string& role, const Prelude& prelude = {}) const;

  // The same for a baseline, where the step of an earlier run may stand in.
  Verdict run_or_recall(Workspace& where) const;

  // Within an aside: starts what that call is going to ask for.
  void start_ahead(Workspace& where, const Prelude& prelude) const;

 private:
  Verdict verdict_of(Workspace& where, const StepRequest& request) const;
  StepRequest request_for(const std::string& role, const Prelude& prelude) const;

  Engine& engine_;
  std::string command_;
  int success_status_;
  base::Strings paths_;
};

inline constexpr int kCommandNotFound = 127;

// Halts if the shell found no such program.
void require_runnable(const Outcome& outcome);

}  // namespace bulkhead::runner
