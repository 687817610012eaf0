#include "runner/session/loop_kinds.h"

#include <algorithm>
#include <vector>

#include "policy/formats/loopflow/reader.h"
#include "policy/formats/loopspec/reader.h"
#include "runner/loops/check_fixpoint.h"
#include "runner/loops/loopflow/driver.h"
#include "runner/loops/loopspec/driver.h"
#include "runner/session/gate_remote.h"
#include "runner/session/halting.h"
#include "runner/session/loopflow_preflight.h"
#include "runner/session/setting_layers.h"

namespace bulkhead::runner {

const LoopKind& loop_kind(std::string_view format) {
  static const std::vector<LoopKind> kinds{
      {.format = policy::kLoopYmlFormat,
       .drive = drive_check_fixpoint,
       .complete = complete_settings,
       .refused_flags = {"--input", "--step-network", "--open-pr"},
       .deliver = push_to_gate},
      {.format = policy::loopspec::kFormat,
       .drive = drive_loopspec,
       .complete = complete_loopspec_settings,
       .refused_flags = {"--prompt", "--check", "--no-progress-k", "--expect-red", "--failures-cmd",
                         "--integrity-cmd", "--holdout", "--interactive", "Check loops", "Publishing"},
       .follow_up = notify_of_halt,
       .reviews = false},
      {.format = policy::loopflow::kFormat,
       .drive = loopflow::drive,
       .complete = loopflow::complete,
       .refused_flags = {"--input", "--step-network", "--check", "--prompt", "--no-progress-k",
                         "--expect-red", "--failures-cmd", "--interactive", "Check loops"},
       .follow_up = notify_of_halt},
  };
  const auto found =
      std::ranges::find(kinds, format.empty() ? policy::kLoopYmlFormat : format, &LoopKind::format);
  if (found == kinds.end()) {
    throw policy::Halt(policy::HaltReason::workspace_invalid,
                       "this release can't run loops of the format " + std::string(format));
  }
  return *found;
}

}  // namespace bulkhead::runner
