#include <algorithm>

#include "runner/cli/commands.h"
#include "runner/cli/paging.h"
#include "runner/cli/race_command.h"
#include "runner/cli/run_choice.h"
#include "runner/cli/run_command.h"
#include "runner/cli/run_flags.h"
#include "runner/host/admission.h"
#include "runner/host/policy_file.h"
#include "runner/host/sink.h"
#include "runner/record/status.h"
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
bool lifts_halt(const GivenSettings& given, const std::string& note, const RunState& run) {
  using enum policy::HaltReason;
  if (run.halt_reason == human_required || run.halt_reason == provider_unavailable) return true;
  if (run.limit == policy::Limit::patience) return !note.empty() || !given.empty();
  if (run.limit == policy::Limit::context) return given.has("--context-tokens");
  if (run.limit == policy::Limit::iterations) return given.has("--max-iterations");
  if (run.limit == policy::Limit::duration) return given.has("--max-duration");
  const base::Strings spending{"--budget-usd", "--budget-tokens", "--turn-budget-usd", "--turn-budget-tokens",
                               "--price"};
  return run.limit != policy::Limit::spend ||
         std::ranges::any_of(spending, [&](const std::string& flag) { return given.has(flag); });
}

int resume_attempts(Invocation& call, const Race& race, const GivenSettings& given, const std::string& note,
                    bool detach) {
  const auto orders = [&](const RunStatus& attempt) -> std::optional<CrewMember> {
    if (attempt.halt_reason) hand_in_receipt(attempt.run);
    if (!attempt.can_resume() || !exists(attempt.run.repository())) return std::nullopt;
    require_acknowledged(call, attempt);
    if (!lifts_halt(given, note, attempt)) return std::nullopt;
    CrewMember member{attempt.run, stored_settings(attempt.run), note};
    amend_settings(member.settings, given);
    return member;
  };
  return follow_resumed_race(call, race, detach, orders);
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
  call.usual_flags({"--note", "--max-iterations", "--max-duration", "--budget-usd", "--step-timeout",
                    "--egress-allow", "--setup-allow", "--detach"});
  call.examples("  bulkhead resume --max-iterations 20 --note \"The bug is in the parser\"\n");
  call.parse();
  // A bad value is reported even if the run turns out to be over.
  policy::RunSettings asked;
  given.apply(asked);

  if (id.empty()) id = latest_id();
  if (const auto race = choose_race(id)) return resume_attempts(call, *race, given, note, detach);
  const RunDir run = choose_run(id);
  const RunStatus status = status_of(run);
  if (status.is_stage())
    throw policy::UsageError("run " + run.id() + " is a stage; `bulkhead resume " + status.part->of + "`");
  if (status.halt_reason) hand_in_receipt(run);
  if (!status.can_resume() && !note.empty()) {
    throw policy::UsageError("run " + run.id() + " has ended with " + std::string(status.word()) +
                             ", so no agent would read the note; start a new run");
  }
  if (status.can_resume()) require_acknowledged(call, status);
  if (!status.can_resume() || !lifts_halt(given, note, status)) return report_halt(call, run);
  if (given.has("--max-iterations") && asked.loop.max_iterations < status.iteration) {
    throw policy::UsageError("--max-iterations counts the " + std::to_string(status.iteration) +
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
