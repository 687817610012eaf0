#pragma once

#include <set>
#include <string>

#include "runner/engine/engine.h"

namespace bulkhead::runner {

inline constexpr const char* kJudgeRole = "judge";

// What the journal has shown that a judge may be told.
struct Evidence {
  std::optional<records::Step> first_check;
  std::optional<records::Step> last_check;
  std::optional<records::Verdict> first_verdict;
  std::optional<records::Verdict> last_verdict;
  base::Json coverage = "not measured";
  base::Json mutation = "not measured";
  std::set<std::string> agent_models;

  void take(const Event& event);
};

// Throws policy::UsageError unless the judge is independent of an agent that uses these models.
void require_independent_judge(const policy::RunSettings& settings,
                               const std::set<std::string>& agent_models);

// Shows a confirmed result to the judge. It can only veto: this halts unless it clearly approves.
void ask_judge(Engine& engine, const Evidence& evidence);

}  // namespace bulkhead::runner
