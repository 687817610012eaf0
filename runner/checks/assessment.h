#pragma once

#include "runner/checks/oracle.h"

namespace bulkhead::runner {

// Decides what becomes of a result that its checks find green: success, review, or more work.
class Assessor {
 public:
  explicit Assessor(Engine& engine) : engine_(engine) {}

  struct Assessment {
    std::string commit;
    // Why the green does not count at all. `oracle` is the one that says so.
    std::optional<Conclusion> failure;
    Oracle* oracle = nullptr;
    std::string printed;  // by the failing check, where the agent may see that
    std::vector<records::ReviewItem> review;
    base::Strings evidence;
  };
  Assessment assess(const std::vector<Oracle*>& oracles, const std::string& commit) const;

  // What to tell the agent, if it gets another turn to mend that. It hears of each item for review once.
  // `out_of_turns` is asked only when the choice is made.
  std::optional<std::string> objection(const Assessment& assessment,
                                       const std::function<bool()>& out_of_turns);

  // Success, unless it failed or a person refuses it. It halts the run while it waits for one.
  Conclusion conclude(const Assessment& assessment, const std::string& success);

 private:
  Engine& engine_;
  Identities told_;
  int failures_in_a_row_ = 0;
};

// As in "tests/a.py:3-4 has changed, and ...".
std::string describe(const records::ReviewItem& item);

}  // namespace bulkhead::runner
