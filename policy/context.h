#pragma once

#include <cstdint>
#include <string>

#include "base/text.h"

namespace bulkhead::policy {

inline const base::Strings kContextTiers{"stacktrace_last_diff", "test_import_closure",
                                         "one_hop_dependency_graph"};
inline const base::Strings kOverflowChoices{"summarize", "split_task", "escalate"};

// What the agent is told. Comments name the key of loop.yml's `context` block that a member serves.
struct ContextSettings {
  std::string builder;                  // builder: a shell command, run in the exec zone
  std::uint64_t max_tokens = 16'000;    // max_tokens: of the whole prompt
  double chars_per_token = 3.3;         // token_divisor_fallback: no estimate is lower than this gives
  base::Strings include;                // include
  base::Strings tiers = kContextTiers;  // relevant_files.escalation_tiers, or the one `strategy`
  int widen_after = 1;                  // relevant_files.widen_after_no_progress_iters
  std::string overflow = "summarize";   // fallback.on_overflow: of kOverflowChoices
  bool never_fatal = true;              // fallback.never_fatal: a failed builder is passed over
};

}  // namespace bulkhead::policy
