#include "runner/checks/oracle.h"

#include <algorithm>
#include <iterator>

#include <fmt/format.h>

namespace bulkhead::runner {
namespace {

constexpr int kCommandNotFound = 127;
constexpr std::size_t kCheckOutputLimit = 16 << 20;

Identities identities_in(const Outcome& outcome) {
  if (outcome.truncated || !outcome.explanation.empty()) {
    throw policy::Halt(policy::HaltReason::execution_failure,
                       "--" + outcome.role + "-cmd gave no whole list: it " +
                           (outcome.truncated ? "printed too much" : outcome.failure()));
  }
  Identities identities;
  for (const auto line : base::lines(base::without_bom(outcome.out))) {
    if (!base::trim(line).empty()) identities.emplace(base::trim(line));
  }
  return identities;
}

void require_runnable(const Outcome& outcome) {
  if (outcome.status != kCommandNotFound) return;
  throw policy::Halt(policy::HaltReason::workspace_invalid,
                     "the " + outcome.role + " command " + outcome.failure() +
                         "\nA program that it needs is not in the zone. Install it with --setup, or show the "
                         "folder that holds it with --mount-ro.");
}

base::Json verdict_json(const Verdict& verdict) {
  base::Json members{{"green", verdict.green}, {"status", verdict.outcome.status}};
  if (const auto& tests = verdict.tests) {
    members["tests"] = {{"runner", tests->runner}, {"ran", tests->ran}, {"failed", tests->failed}};
  }
  if (verdict.listed_failures) members["failures"] = verdict.listed_failures->size();
  return members;
}

}  // namespace

Identities difference(const Identities& a, const Identities& b) {
  Identities only;
  std::ranges::set_difference(a, b, std::inserter(only, only.end()));
  return only;
}

std::string some_of(const Identities& identities) {
  const auto shown = std::min<std::ptrdiff_t>(std::ssize(identities), 5);
  const auto rest = std::ssize(identities) - shown;
  return base::join({identities.begin(), std::next(identities.begin(), shown)}, ", ") +
         (rest == 0 ? "" : fmt::format(" and {} more", rest));
}

Oracle::Oracle(Engine& engine, policy::CheckSettings check, Workspace& where)
    : engine_(engine), check_(std::move(check)) {
  baseline_collected_ = collected(where);
  baseline_ = this->check(where, "baseline");
  require_runnable(baseline_.outcome);
  if (baseline_.green && check_.expect_red) {
    throw policy::Halt(
        policy::HaltReason::workspace_invalid,
        "the check is green before any work, and --expect-red was given; add a failing test first");
  }
}

Verdict Oracle::judge(Workspace& where) {
  return guarded_check(where, "iteration");
}

void Oracle::confirm(const std::string& commit) {
  const Verdict verdict = guarded_check(*engine_.fork(commit), "clean_checkout");
  if (verdict.green) return;
  throw policy::Halt(
      policy::HaltReason::objective_unverified,
      "the check is not green on a clean checkout, so it rests on files outside the result, such "
      "as ignored ones; install those with --setup. There, the " +
          verdict.outcome.role + " " + verdict.outcome.failure());
}

Verdict Oracle::guarded_check(Workspace& where, std::string_view kind) {
  const auto now_collected = collected(where);
  if (now_collected) {
    if (const auto lost = difference(*baseline_collected_, *now_collected); !lost.empty()) {
      throw policy::Halt(policy::HaltReason::metric_integrity_violation,
                         "--integrity-cmd no longer lists " + some_of(lost));
    }
  }
  Verdict verdict = check(where, kind);
  // Set-up failed for the guard yet worked for the check, which must not pass unguarded.
  if (baseline_collected_ && !now_collected) verdict.green = false;
  if (verdict.green && too_few_tests(baseline_.tests, verdict.tests)) {
    throw policy::Halt(
        policy::HaltReason::metric_integrity_violation,
        fmt::format("the check is green, but ran {} tests where the baseline ran {}",
                    verdict.tests ? verdict.tests->ran : 0, baseline_.tests ? baseline_.tests->ran : 0));
  }
  return verdict;
}

Verdict Oracle::check(Workspace& where, std::string_view kind) {
  StepRequest request = shell_step("check", check_.command);
  request.output_limit = kCheckOutputLimit;
  Verdict verdict{.outcome = engine_.command(where, request)};
  const Outcome& outcome = verdict.outcome;
  if (outcome.role == request.role) {
    verdict.green = outcome.succeeded();
    verdict.tests = read_test_report(outcome.transcript(), !outcome.truncated);
    if (!check_.failures_command.empty() && kind != "clean_checkout") {
      const Outcome listing = engine_.command(where, shell_step("failures", check_.failures_command));
      if (kind == "baseline") require_runnable(listing);
      verdict.listed_failures = identities_in(listing);
    }
  }
  base::Json note{{"kind", kind},
                  {"iteration", engine_.iteration()},
                  {"commit", where.commit()},
                  {"oracle", check_.command}};
  note.update(verdict_json(verdict));
  engine_.note("verdict", note);
  return verdict;
}

std::optional<Identities> Oracle::collected(Workspace& where) {
  if (check_.integrity_command.empty()) return std::nullopt;
  const Outcome listing = engine_.command(where, shell_step("integrity", check_.integrity_command));
  if (listing.role != "integrity") return std::nullopt;
  if (!baseline_collected_ && !listing.succeeded()) {
    throw policy::Halt(policy::HaltReason::workspace_invalid, "--integrity-cmd " + listing.failure());
  }
  return identities_in(listing);
}

}  // namespace bulkhead::runner
