#pragma once

#include <deque>
#include <optional>
#include <string>

#include "runner/loops/loopflow/commands.h"

namespace bulkhead::runner::loopflow {

// The commands that have been green so far. Each loop's are confirmed on a clean checkout before other
// work builds on them, and the latest are confirmed on the result itself.
class Evidence {
 public:
  explicit Evidence(Engine& engine) : engine_(engine), counts_(engine) {}

  // They last as long as this does.
  CommandChecks& checks_for(const Loop& loop, const Place& place, Workspace& tree);
  // These are green in `tree` as it is now.
  void accept(std::vector<CommandChecks*> checks, const Workspace& tree);
  // Halts unless what was accepted last is green on a clean checkout.
  void confirm_pending();
  // The same for the result. Gives an ending if work that had no command of its own has broken them.
  std::optional<Ending> confirm_result(Workspace& result);
  // The commands of earlier loops that fail on the result. That is no fault: a stage may ask for a test
  // to fail, so that the next can make it pass.
  base::Strings superseded(Workspace& result);

 private:
  Engine& engine_;
  StartingCounts counts_;
  std::deque<CommandChecks> all_;
  std::vector<CommandChecks*> earlier_;
  std::vector<CommandChecks*> latest_;
  std::string green_at_;  // of the latest
  bool pending_ = false;
};

}  // namespace bulkhead::runner::loopflow
