#include "runner/checks/oracle.h"

#include <fmt/format.h>

#include "runner/checks/adequacy.h"
#include "runner/checks/comparison.h"
#include "runner/checks/feasibility.h"
#include "runner/checks/integrity.h"
#include "runner/checks/targeted.h"

namespace bulkhead::runner {
namespace {

// A low flake rate takes thousands of runs to show, which may be more than the night has.
constexpr policy::Duration kUsualProbeTime = std::chrono::minutes(10);
// A resumed run looks only for a host that has changed.
constexpr policy::Duration kReprobeTime = std::chrono::seconds(10);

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
  const auto probe_baseline = [&] {
    if (baseline_.outcome.status != kCommandNotFound) probe(where.commit());
  };
  if (a_task) {
    probe_baseline();
  } else {
    known_feasible_ = establish_feasibility(engine_, baseline_, probe_baseline);
  }
  if (settings_.probe.monitor.enabled) watched_ = baseline_;
}

Verdict Oracle::judge(Workspace& where) {
  Verdict verdict = guarded_check(check_, where, Kind::iteration);
  if (settings_.targeted_command.empty()) watch_stability(check_, where, verdict);
  const bool single_tests_fail = !failed_tests(verdict).empty() && verdict.tests->unloaded.empty();
  return single_tests_fail && may_be_chance(verdict) ? second_opinion(where, std::move(verdict)) : verdict;
}

bool Oracle::may_be_chance(const Verdict& red) const {
  return only_new_failures(baseline_, red);
}

Verdict Oracle::second_opinion(Workspace& where, Verdict red) {
  const bool known_to_last = red.failing() != nullptr && difference(*red.failing(), steady_failures_).empty();
  if (red.green || red.partial || !red.finished() || known_to_last) return red;
  if (!engine_.choose<records::Recheck>([] { return records::Recheck(); })) return red;

  Verdict again = guarded_check(check_, where, Kind::iteration);
  if (settings_.targeted_command.empty()) watch_stability(check_, where, again);
  const Identities flaky = recovered(red, again);
  note_flaky(flaky);
  steady_failures_ = red.failing() == nullptr ? Identities() : difference(*red.failing(), flaky);
  const bool baseline_failure_passed =
      baseline_.failing() == nullptr ? !baseline_.green : !intersection(flaky, *baseline_.failing()).empty();
  const bool better = again.green || !flaky.empty();
  return better && !baseline_failure_passed ? again : red;
}

void Oracle::note_failure(const std::string& commit, const Identities& tests) {
  if (const std::string tree = engine_.repository().tree_of(commit); tree != failures_.tree)
    failures_ = {tree};
  failures_.any = true;
  failures_.tests.insert(tests.begin(), tests.end());
}

void Oracle::note_flaky(const Identities& tests) {
  if (tests.empty()) return;
  engine_.aside(
      [&] { engine_.log(records::Flaky{engine_.iteration(), first_paths({tests.begin(), tests.end()})}); });
}

std::optional<Verdict> Oracle::judge_targeted(Workspace& where) {
  if (settings_.targeted_command.empty()) return std::nullopt;
  const Check targeted = targeted_check(engine_, settings_, where.commit());
  Verdict verdict = guarded_check(targeted, where, Kind::targeted);
  watch_stability(targeted, where, verdict);
  return verdict;
}

void Oracle::revalidate(const std::string& commit) {
  const policy::RevalidationSettings& wanted = engine_.settings().revalidate;
  if (wanted.integrity) guard_tree(*engine_.fork(commit));
  if (!wanted.probe || !settings_.probe.enabled || baseline_.outcome.status == kCommandNotFound) return;
  // It adds nothing to the evidence, since it is not there when this session is replayed.
  const ProbeReport report = probe_check(check_, baseline_.commit, settings_.probe, kReprobeTime);
  engine_.record_effect(report.record());
  if (!report.fault) return;
  engine_.extras()["determinism"] = members_of(report.record());
  throw policy::Halt(*report.fault);
}

void Oracle::probe(const std::string& commit) {
  if (!settings_.probe.enabled) return;
  const auto& whole = engine_.settings().loop.max_duration;
  const auto began = std::chrono::steady_clock::now();
  const ProbeReport report = probe_check(check_, commit, settings_.probe,
                                         (whole ? *whole / 2 : kUsualProbeTime) - engine_.time_probed());
  engine_.time_probed() += std::chrono::ceil<policy::Duration>(std::chrono::steady_clock::now() - began);
  engine_.extras()["determinism"] = members_of(report.record());
  engine_.extras()["determinism"]["not_shown"] = report.warnings();
  engine_.record_effect(report.record());
  if (report.fault) throw policy::Halt(*report.fault);
  monitor_.credit(report.runs - 1);
  flake_shortfall_ = report.shortfall;
  engine_.aside([&] {
    for (const std::string& warning : report.warnings())
      engine_.log(records::Warning{
          warning + (warning == flake_shortfall_ ? ". A green result will wait for review" : "")});
  });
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
  if (integrity.tests_from_baseline && too_few_tests(baseline_.tests, green.tests)) {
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
  // These ask something of the baseline as it is now, or of the files that its check leaves.
  const bool needs_a_run = settings_.expect_red || settings_.probe.enabled ||
                           settings_.probe.monitor.enabled || !settings_.failures_command.empty();
  Verdict verdict =
      kind == Kind::baseline && !needs_a_run ? check.run_or_recall(where) : check.run(where, "check");
  verdict.partial = kind == Kind::targeted;
  if (verdict.outcome.role == "check" && !settings_.failures_command.empty() &&
      kind != Kind::clean_checkout) {
    const Outcome listing = engine_.command(where, shell_step("failures", settings_.failures_command));
    if (kind == Kind::baseline) require_runnable(listing);
    verdict.listed_failures = identities_in(listing);
  }
  // An earlier release may have read the same output otherwise, and the run went by what it recorded.
  verdict.green = engine_.effect([&] { return record_of(verdict, check, kind); }).green;
  if (!verdict.green && verdict.finished() && !verdict.partial && kind != Kind::clean_checkout)
    note_failure(verdict.commit, verdict.tests ? verdict.tests->failing : Identities());
  if (settings_.probe.hermetic) require_hermetic(verdict);
  return verdict;
}

records::Verdict Oracle::record_of(const Verdict& verdict, const Check& check,
                                   records::CheckKind kind) const {
  records::Verdict record{kind,          engine_.iteration(),   verdict.commit, check.command(),
                          verdict.green, verdict.outcome.status};
  if (const auto& tests = verdict.tests) record.tests = {tests->runner, tests->ran, tests->failed};
  if (verdict.listed_failures) record.failures = verdict.listed_failures->size();
  return record;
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
