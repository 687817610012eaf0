#pragma once

#include <deque>

#include "runner/loops/loopflow/commands.h"

namespace bulkhead::runner::loopflow {

// The commands that have been green so far. Each loop's are examined before other work builds on them, and
// the latest are examined on the result itself. A person is asked once, at the end, about all that needs
// review.
class Evidence {
 public:
  explicit Evidence(Run& run) : run_(run) {}

  // They last as long as this does.
  CommandChecks& checks_for(const Loop& loop, const Place& place, Workspace& tree);
  // These are green in `tree` as it is now.
  void accept(std::vector<CommandChecks*> checks, const Workspace& tree);

  // Halts unless what was accepted last is green on a clean checkout.
  void confirm_pending();
  // The same for the result, and then its review. Gives an ending unless it passes both.
  std::optional<Ending> confirm_result(Workspace& result);
  // The commands of earlier loops that fail on the result. That is no fault: a stage may ask for a test
  // to fail, so that the next can make it pass.
  base::Strings superseded(Workspace& result);

 private:
  Assessor::Assessment assess(const std::string& commit) const;

  Run& run_;
  std::deque<CommandChecks> all_;
  std::vector<CommandChecks*> earlier_;
  std::vector<CommandChecks*> latest_;
  std::string green_at_;  // of the latest
  bool pending_ = false;
  std::vector<records::ReviewItem> earlier_review_;
};

}  // namespace bulkhead::runner::loopflow
