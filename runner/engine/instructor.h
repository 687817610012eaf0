#pragma once

#include <map>
#include <optional>
#include <string>

#include "clone/repository.h"
#include "runner/agents/harness.h"
#include "runner/record/journal.h"
#include "zones/runtime.h"

namespace bulkhead::runner {

// Shows each turn of a named agent its instructions, and journals them whenever they differ from the last.
class Instructor {
 public:
  // `operators_folder` is that of --agent-config, if any.
  Instructor(clone::Repository& repository, Journal& journal, std::string operators_folder);

  // Adds a mount to `step`, whose content lasts until the next call.
  void instruct(const AgentCall& call, const std::string& commit, int iteration, zones::Step& step);

 private:
  clone::Repository& repository_;
  Journal& journal_;
  std::string operators_folder_;
  std::optional<base::TempDir> staged_;
  std::map<std::string, std::string> journalled_;  // a digest for each agent
};

}  // namespace bulkhead::runner
