#include "runner/checks/oracle.h"

#include <fmt/format.h>

#include "runner/checks/adequacy.h"
#include "runner/checks/canary.h"
#include "runner/checks/integrity.h"

namespace bulkhead::runner {
namespace {

// A low flake rate takes thousands of runs to show. Those are for `probe-check`; a loop adds what fits here.
constexpr auto kProbeTimeInRun = std::chrono::seconds(10);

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

using Kind = records::CheckKind;

}  // namespace

Oracle::Oracle(Engine& engine, policy::CheckSettings settings, Workspace& where, bool a_task)
    : engine_(engine),
      settings_(std::move(settings)),
      check_(engine, settings_.command, settings_.success_status),
      monitor_(settings_.probe) {
  baseline_collected_ = collected(where);
  baseline_ = observe(check_, where, Kind::baseline);
  if (!baseline_.green && !a_task) require_runnable(baseline_.outcome);
  if (baseline_.green && settings_.expect_red) {
    throw policy::Halt(
        policy::HaltReason::workspace_invalid,
        "the check is green before any work, and --expect-red was given; add a failing test first");
  }
  baseline_coverage_ = baseline_coverage(check_, where, settings_);
  if (baseline_.outcome.status != kCommandNotFound) probe(where.commit());
  if (settings_.probe.monitor.enabled) watched_ = baseline_;
}

Verdict Oracle::judge(Workspace& where) {
  Verdict verdict = guarded_check(check_, where, Kind::iteration);
  if (settings_.targeted_command.empty()) watch_stability(check_, where, verdict);
  return verdict;
}

std::optional<Verdict> Oracle::judge_targeted(Workspace& where) {
  if (settings_.targeted_command.empty()) return std::nullopt;
  const Check targeted(engine_, settings_.targeted_command, settings_.success_status);
  Verdict verdict = guarded_check(targeted, where, Kind::targeted);
  watch_stability(targeted, where, verdict);
  return verdict;
}

void Oracle::confirm(const std::string& commit) {
  const auto clean = engine_.fork(commit);
  const Verdict verdict = guarded_check(check_, *clean, Kind::clean_checkout);
  if (!verdict.green) {
    throw policy::Halt(
        policy::HaltReason::objective_unverified,
        "the check is not green on a clean checkout, so it rests on files outside the result, such "
        "as ignored ones; install those with --setup. There, the " +
            verdict.outcome.role + " " + verdict.outcome.failure());
  }
  guard_coverage(check_, *clean, settings_, baseline_coverage_);
  guard_harness(check_, *clean, verdict, settings_.integrity);
  // In a checkout of their own, since what the canary left behind could pass for a caught mutant.
  if (settings_.adequacy.mutation) guard_mutants(check_, *engine_.fork(commit));
}

void Oracle::revalidate(const std::string& commit) {
  const policy::RevalidationSettings& wanted = engine_.settings().revalidate;
  // What an earlier session added to the evidence is not there when this one is replayed.
  const StabilityMonitor as_replayed = monitor_;
  if (wanted.integrity) guard_tree(*engine_.fork(commit));
  if (wanted.probe && baseline_.outcome.status != kCommandNotFound) probe(baseline_.commit);
  monitor_ = as_replayed;
}

void Oracle::probe(const std::string& commit) {
  if (!settings_.probe.enabled) return;
  const ProbeReport report = probe_check(check_, commit, settings_.probe, kProbeTimeInRun);
  engine_.extras()["determinism"] = members_of(report.record());
  engine_.record_effect(report.record());
  if (report.fault) throw policy::Halt(*report.fault);
  monitor_.credit(report.runs - 1);
}

// False when set-up failed, so that the collected set could not be listed.
bool Oracle::guard_tree(Workspace& where) {
  guard_commit(engine_.repository(), where.commit(), settings_.integrity);
  if (!baseline_collected_) return true;
  const auto now_collected = collected(where);
  if (!now_collected) return false;
  if (const auto lost = difference(*baseline_collected_, *now_collected); !lost.empty()) {
    throw policy::Halt(settings_.integrity.reason, "--integrity-cmd no longer lists " + some_of(lost));
  }
  return true;
}

void Oracle::guard_count(const Verdict& green) const {
  const policy::IntegritySettings& integrity = settings_.integrity;
  if (too_few_tests(baseline_.tests, green.tests)) {
    if (baseline_.ran() == 0) throw policy::Halt(integrity.reason, "the check is green, but ran no tests");
    throw policy::Halt(integrity.reason,
                       fmt::format("the check is green, but ran {} tests where the baseline ran {}",
                                   green.ran(), baseline_.ran()));
  }
  if (green.ran() < integrity.min_tests.value_or(0)) {
    throw policy::Halt(integrity.reason,
                       fmt::format("the check is green, but shows {} tests where {} are required",
                                   green.ran(), *integrity.min_tests));
  }
}

Verdict Oracle::guarded_check(const Check& check, Workspace& where, records::CheckKind kind) {
  const bool guarded = guard_tree(where);
  Verdict verdict = observe(check, where, kind);
  // Set-up failed for the guard yet worked for the check, which must not pass unguarded.
  if (!guarded) verdict.green = false;
  if (verdict.green && !verdict.partial) guard_count(verdict);
  return verdict;
}

Verdict Oracle::observe(const Check& check, Workspace& where, records::CheckKind kind) {
  Verdict verdict = check.run(where, "check");
  verdict.partial = kind == Kind::targeted;
  if (verdict.outcome.role == "check" && !settings_.failures_command.empty() &&
      kind != Kind::clean_checkout) {
    const Outcome listing = engine_.command(where, shell_step("failures", settings_.failures_command));
    if (kind == Kind::baseline) require_runnable(listing);
    verdict.listed_failures = identities_in(listing);
  }
  records::Verdict record{kind,          engine_.iteration(),   where.commit(), check.command(),
                          verdict.green, verdict.outcome.status};
  if (const auto& tests = verdict.tests) record.tests = {tests->runner, tests->ran, tests->failed};
  if (verdict.listed_failures) record.failures = verdict.listed_failures->size();
  engine_.record_effect(record);
  if (settings_.probe.hermetic) require_hermetic(verdict);
  return verdict;
}

void Oracle::watch_stability(const Check& check, Workspace& where, const Verdict& verdict) {
  const policy::MonitorSettings& monitor = settings_.probe.monitor;
  if (!monitor.enabled || verdict.outcome.role != "check") return;
  // An iteration that changed nothing is a repeat for free.
  if (watched_ && watched_->commit == verdict.commit && watched_->partial == verdict.partial) {
    monitor_.compare(*watched_, verdict);
  } else if (monitor.reprobe) {
    monitor_.compare(verdict, check.run(where, "probe"));
  }
  watched_ = verdict;
}

std::optional<Identities> Oracle::collected(Workspace& where) {
  if (settings_.integrity_command.empty()) return std::nullopt;
  const Outcome listing = engine_.command(where, shell_step("integrity", settings_.integrity_command));
  if (listing.role != "integrity") return std::nullopt;
  if (!baseline_collected_ && !listing.succeeded()) {
    throw policy::Halt(policy::HaltReason::workspace_invalid, "--integrity-cmd " + listing.failure());
  }
  return identities_in(listing);
}

}  // namespace bulkhead::runner
