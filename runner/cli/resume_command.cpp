#include <optional>

#include "runner/cli/commands.h"
#include "runner/cli/flag_values.h"
#include "runner/cli/loop_kinds.h"
#include "runner/cli/paging.h"
#include "runner/cli/run_choice.h"
#include "runner/cli/run_command.h"
#include "runner/host/admission.h"
#include "runner/host/policy_file.h"
#include "runner/host/sink.h"
#include "runner/record/status.h"

namespace bulkhead::runner {
namespace {

// The host's sink may have been out of order when the run halted.
void hand_in_receipt(const RunDir& run) {
  if (const auto* terms = host::current_policy(); terms == nullptr || terms->receipt_sink.empty()) return;
  const RunLock lock(run);
  host::deposit_receipt(run);
}

// What `resume` may change. A cap that is not given stays as it was.
struct Amendments {
  std::optional<int> max_iterations;
  std::optional<policy::Duration> max_duration;
  std::optional<policy::Duration> step_timeout;
  std::optional<int> no_progress_k;
  std::optional<double> usd;
  std::optional<std::uint64_t> tokens;
  std::optional<double> turn_usd;
  std::optional<std::uint64_t> turn_tokens;

  void declare(Invocation& call) {
    call.group("Caps");
    call.option(
        "--max-iterations", "N", [this](const auto& text) { max_iterations = count_value(text); }, "In all");
    call.option(
        "--max-duration", "8h", [this](const auto& text) { max_duration = duration_value(text); }, "In all");
    call.option("--budget-usd", "N", [this](const auto& text) { usd = amount_value(text); }, "In all");
    call.option("--budget-tokens", "N", [this](const auto& text) { tokens = tokens_value(text); }, "In all");
    call.option(
        "--turn-budget-usd", "N", [this](const auto& text) { turn_usd = amount_value(text); },
        "For each turn");
    call.option(
        "--turn-budget-tokens", "N", [this](const auto& text) { turn_tokens = tokens_value(text); },
        "For each turn");
    call.option(
        "--step-timeout", "30m", [this](const auto& text) { step_timeout = duration_value(text); },
        "For each step");
    call.option(
        "--no-progress-k", "N", [this](const auto& text) { no_progress_k = count_value(text); }, "In a row");
  }

  void apply(policy::RunSettings& settings) const {
    settings.loop.max_iterations = max_iterations.value_or(settings.loop.max_iterations);
    settings.loop.no_progress_k = no_progress_k.value_or(settings.loop.no_progress_k);
    settings.zones.limits.step_timeout = step_timeout.value_or(settings.zones.limits.step_timeout);
    settings.budget.usd = usd.value_or(settings.budget.usd);
    if (max_duration) settings.loop.max_duration = max_duration;
    if (tokens) settings.budget.tokens = tokens;
    if (turn_usd) settings.budget.turn_usd = turn_usd;
    if (turn_tokens) settings.budget.turn_tokens = turn_tokens;
  }

  // Without a higher cap, the run would only meet the same one again.
  bool lifts(const RunState& run) const {
    if (run.halt_reason == policy::HaltReason::human_required) return true;
    if (run.limit == policy::Limit::iterations) return max_iterations.has_value();
    if (run.limit == policy::Limit::duration) return max_duration.has_value();
    return run.limit != policy::Limit::spend || usd || tokens || turn_usd || turn_tokens;
  }
};

}  // namespace

int resume_command(Invocation& call) {
  std::string id;
  std::string note;
  bool detach = false;
  Amendments amendments;
  add_run_argument(call, id);
  call.option("--note", "TEXT", note, "Add this to the agent's next prompt");
  call.flag("--detach", detach, kDetachHelp);
  amendments.declare(call);
  call.examples("  bulkhead resume --max-iterations 20 --note \"The bug is in the parser\"\n");
  call.parse();

  const RunDir run = choose_run(id);
  const RunStatus status = status_of(run);
  if (status.halt_reason) hand_in_receipt(run);
  if (!status.can_resume() && !note.empty()) {
    throw policy::UsageError("run " + run.id() + " has ended with " + std::string(status.word()) +
                             ", so no agent would read the note; start a new run");
  }
  if (status.can_resume()) require_acknowledged(call, status);
  if (!status.can_resume() || !amendments.lifts(status)) return report_halt(call, run);
  if (amendments.max_iterations && *amendments.max_iterations < status.iteration) {
    throw policy::UsageError("--max-iterations counts the " + std::to_string(status.iteration) +
                             " that have run; give more");
  }
  open_repository(run);
  const auto amend = [&](policy::RunSettings& settings) {
    host::lower_caps(settings);
    amendments.apply(settings);
  };
  policy::RunSettings settings = stored_settings(run);
  amend(settings);
  return follow_session(call, settings, detach, [&](const SessionHooks& hooks) {
    resume_run({.run = run, .amend = amend, .note = note}, loop_kind(settings.file.format).drive, hooks);
    return RunDir(run);
  });
}

}  // namespace bulkhead::runner
