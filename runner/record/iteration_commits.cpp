#include "runner/record/iteration_commits.h"

#include "runner/record/journal.h"

namespace bulkhead::runner {

std::map<int, std::string> iteration_commits(const RunDir& run) {
  std::map<int, std::string> commits;
  read_journal(run.journal(), [&](const Event& event) {
    if (const auto* step = event.as<records::Step>(); step != nullptr && !step->commit.empty())
      commits[step->iteration] = step->commit;
    if (const auto* lost = event.as<records::EffectsLost>())
      commits.erase(commits.upper_bound(lost->iteration), commits.end());
  });
  return commits;
}

}  // namespace bulkhead::runner
