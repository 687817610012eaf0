#include <algorithm>

#include "runner/cli/commands.h"
#include "runner/cli/paging.h"
#include "runner/cli/run_choice.h"
#include "runner/cli/run_command.h"
#include "runner/cli/run_flags.h"
#include "runner/engine/summary.h"
#include "runner/host/admission.h"
#include "runner/host/policy_file.h"
#include "runner/host/sink.h"
#include "runner/session/loop_kinds.h"
#include "runner/session/setting_layers.h"

namespace bulkhead::runner {
namespace {

// The host's sink may have been out of order when the run halted.
void hand_in_receipt(const RunDir& run) {
  if (const auto* terms = host::current_policy(); terms == nullptr || terms->receipt_sink.empty()) return;
  const RunLock lock(run);
  host::deposit_receipt(run);
}

// Without a higher cap, the run would only meet the same one again.
bool lifts_halt(const GivenSettings& given, const base::Json& summary) {
  const auto halt = halt_reason(summary);
  if (summary["message"] == host::kDaySpentMessage) return true;
  if (halt == policy::HaltReason::max_iterations_reached) return given.has("--max-iterations");
  const base::Strings spending{"--budget-usd",         "--budget-tokens", "--turn-budget-usd",
                               "--turn-budget-tokens", "--max-duration",  "--price"};
  return halt != policy::HaltReason::budget_exceeded ||
         std::ranges::any_of(spending, [&](const std::string& flag) { return given.has(flag); });
}

}  // namespace

int resume_command(Invocation& call) {
  std::string id;
  std::string note;
  bool detach = false;
  GivenSettings given;
  add_run_argument(call, id);
  call.option("--note", "TEXT", note, "Add this to the agent's next prompt");
  call.flag("--detach", detach, kDetachHelp);
  add_setting_flags(call, given,
                    [](const policy::Setting& setting) { return setting.is(policy::kResumable); });
  call.examples("  bulkhead resume --max-iterations 20 --note \"The bug is in the parser\"\n");
  call.parse();
  // A bad value is reported even if the run turns out to be over.
  policy::RunSettings asked;
  given.apply(asked);

  const RunDir run = choose_run(id, can_resume);
  const base::Json summary = current_summary(run);
  if (halt_reason(summary)) hand_in_receipt(run);
  if (can_resume(summary)) require_acknowledged(call, summary);
  if (!can_resume(summary) || !lifts_halt(given, summary)) return report_halt(call, run);
  if (given.has("--max-iterations") && asked.loop.max_iterations < summary["iteration"]) {
    throw policy::UsageError("--max-iterations counts the " + summary["iteration"].dump() +
                             " that have run; give more");
  }
  open_repository(run);
  const auto amend = [&](policy::RunSettings& settings) { amend_settings(settings, given); };
  policy::RunSettings settings = stored_settings(run);
  amend(settings);
  return follow_session(call, settings, detach, [&](const SessionHooks& hooks) {
    resume_run({.run = run, .amend = amend, .note = note}, loop_kind(settings.file.format).drive, hooks);
    return RunDir(run);
  });
}

}  // namespace bulkhead::runner
