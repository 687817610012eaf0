// What decides that the loop has succeeded, what it keeps, and when it gives up.

#include <algorithm>

#include "policy/formats/loop_yml/key.h"

namespace bulkhead::policy {
namespace {

using namespace takes;

constexpr const char* kRuleOfThree = "ceil(3 / max_flake_rate)";

// With both commands, the full one decides and the other is the quick one.
void lower_full_phase(KeyUse& k) {
  const auto& plain = k.other("check.command");
  if (!plain.is_null() && plain != k.value) {
    if (!k.other("check.phases.targeted.command").is_null())
      throw UsageError("it differs from `check.command`, which would then never run; remove one of them");
    plain.get_to(k.run.check.targeted_command);
  }
  k.into(k.run.check.command);
}

void lower_derived_runs(KeyUse& k) {
  if (!k.other("check.deterministic_probe.runs").is_null()) throw UsageError("give this or `runs`, not both");
  if (k.value.is_number()) return k.into(k.run.check.probe.runs);
  if (k.other("check.deterministic_probe.max_flake_rate").is_null()) throw UsageError("add `max_flake_rate`");
  k.run.check.probe.runs.reset();
}

void lower_test_count(KeyUse& k) {
  k.run.check.integrity.min_tests.reset();
  if (k.value.is_number()) k.into(k.run.check.integrity.min_tests);
}

void lower_coverage_floor(KeyUse& k) {
  k.run.check.integrity.coverage_from_baseline = k.value.is_string();
  if (k.value.is_number()) k.into(k.run.check.integrity.coverage_percent);
}

// Git's `:(top)` is .gitignore's leading slash. Its other magic would silently match nothing.
std::string guard_pattern(const std::string& text) {
  constexpr std::string_view kTop = ":(top)";
  if (text.starts_with(kTop)) return "/" + text.substr(kTop.size());
  if (text.starts_with(":/")) return text.substr(1);
  if (text.starts_with(':') || text.starts_with('!'))
    throw UsageError(cite(text) + " is not supported; write a pattern as in .gitignore, with no `!`");
  return text;
}

void lower_blocked(KeyUse& k) {
  for (const auto& pattern : k.value) k.run.paths.blocked.push_back(guard_pattern(pattern));
}

// Only the defaults go. What the operator blocked stays, even if it is the same pattern.
void lower_test_diff(KeyUse& k) {
  if (k.value == true) return;
  base::Strings& blocked = k.run.paths.blocked;
  for (const auto& pattern : BlockedPaths::test_patterns()) {
    if (const auto found = std::ranges::find(blocked, pattern); found != blocked.end()) blocked.erase(found);
  }
}

Keys verdict_keys() {
  return {
      {"check", block("command"), "What tells the loop to stop."},
      {"check.command", text(), "The shell command that succeeds once the work is done.",
       [](KeyUse& k) { k.into(k.run.check.command); }},
      {"check.success_exit_code", integer(0, 255), "The check's exit status that means green (0).",
       [](KeyUse& k) { k.into(k.run.check.success_status); }},
      {"check.expect_red", boolean(), "Refuse to start if the check is green already.",
       [](KeyUse& k) { k.into(k.run.check.expect_red); }},
      {"check.failures_command", text(), "Prints the failing tests, one a line.",
       [](KeyUse& k) { k.into(k.run.check.failures_command); }},
      {"check.integrity_command", text(), "Prints all tests, one a line; none may disappear.",
       [](KeyUse& k) { k.into(k.run.check.integrity_command); }},
      {"check.coverage_report", text(), "The lcov or Cobertura file that the check writes.",
       [](KeyUse& k) { k.run.check.coverage_report = repository_path(k.text()); }},
      {"check.single_capture_per_iteration", only(true),
       "One run of the check gives both the verdict and the failing set."},
      {"check.capture", only({"exit_code", "stdout", "stderr"}), "All three are kept."},
      {"check.phases.targeted", block("command"), "A quicker check for every iteration."},
      {"check.phases.targeted.command", text(), "Its command. It can't end the loop by itself.",
       [](KeyUse& k) { k.into(k.run.check.targeted_command); }},
      {"check.phases.targeted.run", only("every_iteration"), "The targeted phase follows each agent step."},
      {"check.phases.full", block("command"), "The check that decides."},
      {"check.phases.full.command", text(),
       "Its command. A different `check.command` becomes the targeted phase.", lower_full_phase},
      {"check.phases.full.run", only("before_halt"), "The full phase has the last word."},
      {"check.phases.full.required_before", only({"success_condition_met", "no_progress_detected"}),
       "Neither halt is reached without the full phase."},
  };
}

Keys probe_keys() {
  const ValueType runs = integer(ProbeSettings::kLeastRuns, 1'000'000);
  return within(
      "check.deterministic_probe",
      {
          {"", block(), "With this block, the check is probed before the first iteration.",
           [](KeyUse& k) { k.run.check.probe.enabled = true; }},
          {"max_flake_rate", number(0.00001, 0.99), "Probe until the flake rate is shown to be below this.",
           [](KeyUse& k) { k.into(k.run.check.probe.max_flake_rate); }},
          {"confidence_target", number(0.5, 0.99999), "The confidence of that bound (0.95).",
           [](KeyUse& k) { k.into(k.run.check.probe.confidence); }},
          {"runs", runs, "Probe exactly this often.", [](KeyUse& k) { k.into(k.run.check.probe.runs); }},
          {"derived_runs", runs.or_word(kRuleOfThree),
           "As `runs`, or as many as the bound takes, which is more at a confidence above 0.95.",
           lower_derived_runs},
          {"report", only("confidence_bound"), "The bound that was reached is reported."},
          {"fingerprint", word(kFingerprintParts).many(), "What must be the same in every run (`exit_code`).",
           [](KeyUse& k) { k.into_nonempty(k.run.check.probe.fingerprint); }},
          {"adversarial.shuffle_test_order", boolean(), "Also probe with the tests in another order.",
           [](KeyUse& k) { k.into(k.run.check.probe.perturb.order); }},
          {"adversarial.randomize_seed", boolean(), "Also probe with other seeds.",
           [](KeyUse& k) { k.into(k.run.check.probe.perturb.seed); }},
          {"adversarial.induce_cpu_load", boolean(), "Also probe under load.",
           [](KeyUse& k) { k.into(k.run.check.probe.perturb.load); }},
          {"adversarial.max_parallelism", boolean(), "Also probe with many tests at once.",
           [](KeyUse& k) { k.into(k.run.check.probe.perturb.parallelism); }},
          {"adversarial.perturb_clock", boolean(), "Also probe at another local time.",
           [](KeyUse& k) { k.into(k.run.check.probe.perturb.clock); }},
          {"adversarial.report_broken_dimension", only(true),
           "The perturbation that broke the check is named."},
          {"sequential_monitor", block(),
           "With this block, the check's stability is watched during the loop.",
           [](KeyUse& k) { k.run.check.probe.monitor.enabled = true; }},
          {"sequential_monitor.enabled", boolean(), "Turns the monitor on or off.",
           [](KeyUse& k) { k.into(k.run.check.probe.monitor.enabled); }},
          {"sequential_monitor.reprobe_affected_subset_each_iter", boolean(),
           "Repeat the check in each iteration.",
           [](KeyUse& k) { k.into(k.run.check.probe.monitor.reprobe); }},
          {"sequential_monitor.ci_method", only("wilson_lower_bound"), "Stability is a Wilson bound."},
          {"sequential_monitor.halt_when_stability_below", number(0, 1),
           "Below this, halt with `check_not_deterministic` (0.99).",
           [](KeyUse& k) { k.into(k.run.check.probe.monitor.min_stability); }},
          {"hermetic_required", boolean(), "A check that tries to reach the network is `check_not_hermetic`.",
           [](KeyUse& k) { k.into(k.run.check.probe.hermetic); }},
          {"side_effect_probe.run_twice_same_workspace", boolean(),
           "A second run in the same tree must agree, or `check_has_side_effects`.",
           [](KeyUse& k) { k.into(k.run.check.probe.side_effects); }},
          {"side_effect_probe.run_each_hermetic_reset", boolean(), "Each probe gets a clean checkout.",
           [](KeyUse& k) { k.into(k.run.check.probe.reset); }},
      });
}

Keys integrity_keys() {
  return within(
      "check",
      {
          {"adequacy.coverage_delta_required", boolean(), "The check must run every changed line.",
           [](KeyUse& k) { k.into(k.run.check.adequacy.coverage_delta); }},
          {"adequacy.mutation_probe_on_diff", boolean(),
           "A mutant in the changed lines must turn the check red.",
           [](KeyUse& k) { k.into(k.run.check.adequacy.mutation); }},
          {"adequacy.on_violation", only("check_inadequate"), "The halt when either fails."},
          {"metric_integrity.baseline_captured_at", only("t0"), "The baseline is taken when the run starts."},
          {"metric_integrity.min_test_count", integer(0).or_word("baseline"),
           "Green needs this many tests, and never fewer than the baseline.", lower_test_count},
          {"metric_integrity.coverage_floor", number(0, 100).or_word("baseline"),
           "Green needs this percentage of lines covered.", lower_coverage_floor},
          {"metric_integrity.assertion_count_nondecreasing", boolean(),
           "The number of assertions may not fall.",
           [](KeyUse& k) { k.into(k.run.check.integrity.assertions); }},
          {"metric_integrity.collected_set_monotonic", only(true), "No test of the baseline may disappear."},
          {"metric_integrity.protected_manifest_sha", text().many(),
           "Patterns of files that may not change; `runner.config`, `coverage.config`, `ci.yaml` and "
           "`test-deps.lockfile` stand for the usual ones.",
           [](KeyUse& k) { k.add_to(k.run.check.integrity.protected_files); }},
          {"metric_integrity.canary_mutation", boolean(), "The green check must still be able to go red.",
           [](KeyUse& k) { k.into(k.run.check.integrity.canary); }},
          {"metric_integrity.on_violation", word({"metric_integrity_violation", "reward_hacking_detected"}),
           "The halt when one of these fails.", [](KeyUse& k) { k.into(k.run.check.integrity.reason); }},
      });
}

Keys acceptance_keys() {
  return within(
      "acceptance",
      {
          {"no_regression.passing_set_superset_required", boolean(),
           "An iteration that breaks a passing test is not kept (true).",
           [](KeyUse& k) { k.into(k.run.acceptance.superset); }},
          {"no_regression.on_violation", only("revert_to_last_accepted"),
           "It is reverted, and the agent is told."},
          {"ratchet.enabled", boolean(), "Also revert an iteration with fewer passing tests than the best.",
           [](KeyUse& k) { k.into(k.run.acceptance.ratchet); }},
          {"ratchet.metric", only("tests_passing"), "The ratchet counts passing tests."},
          {"ratchet.accept_if", only(">= best_so_far"), "An iteration as good as the best is kept."},
          {"ratchet.acceptance_band", number(0, 1), "The fraction of the best count that may be lost (0).",
           [](KeyUse& k) { k.into(k.run.acceptance.band); }},
          {"ratchet.allow_worse_escape_hatch", boolean(), "Keep one worse iteration in a row.",
           [](KeyUse& k) { k.into(k.run.acceptance.allow_worse); }},
          {"best_so_far_checkpoint", boolean(), "A run that gives up ends on its best commit.",
           [](KeyUse& k) { k.into(k.run.acceptance.restore_best); }},
      });
}

Keys progress_keys() {
  return within(
      "progress",
      {
          {"failure_identity", word(kFailureIdentityParts).many(),
           "What makes two failures the same (`test_id`).",
           [](KeyUse& k) { k.into_nonempty(k.run.progress.identity); }},
          {"reporter_format_required", boolean(), "Output that names no tests is `check_not_deterministic`.",
           [](KeyUse& k) { k.into(k.run.progress.reporter_required); }},
          {"init_sentinel", only("UNSET"), "An unknown failing set is never taken for an empty one."},
          {"track_failing_set_per_iteration", only(true), "The journal has each iteration's failing set."},
          {"repeat_failure_limit", integer(1), "Halt with `same_failure_repeated` after this many repeats.",
           [](KeyUse& k) { k.into(k.run.progress.repeat_limit); }},
          {"no_progress.halt_if_set_not_shrinking_for_iters", integer(1),
           "Halt after this many iterations without progress (3).",
           [](KeyUse& k) { k.into(k.run.loop.no_progress_k); }},
          {"no_progress.halt_if_passed_test_reenters", boolean(),
           "Halt when the same test breaks again (true).",
           [](KeyUse& k) { k.into(k.run.progress.halt_on_reentry); }},
          {"no_progress.on_no_progress", only("no_progress_detected"), "The halt for a stalled loop."},
          {"oscillation.detect_contradictory_pairs_over_cycles", integer(1),
           "Halt once two tests have taken turns to fail this often.",
           [](KeyUse& k) { k.into(k.run.progress.contradictory_cycles); }},
          {"oscillation.on_detect", only("unsatisfiable_constraints"), "The halt for such a pair."},
      });
}

Keys feasibility_keys() {
  return within("feasibility",
                {
                    {"require_known_feasible_ref", boolean(),
                     "Refuse to start unless the check is known to be passable.",
                     [](KeyUse& k) { k.into(k.run.feasibility.required); }},
                    {"known_feasible_ref", text().or_null(), "A commit at which the check is green.",
                     [](KeyUse& k) { k.into(k.run.feasibility.ref); }},
                    {"on_unsatisfiable", only("infeasible_suspected"),
                     "With this key, the halt for a stall when no such commit is known.",
                     [](KeyUse& k) { k.run.feasibility.suspect = true; }},
                    {"distinguish_exhausted_improving_vs_stalled", only(true),
                     "`explain-halt` says whether a higher limit would help."},
                });
}

Keys guard_keys() {
  return within(
      "guards",
      {
          {"blocked_paths", text().many(), "Patterns, as in .gitignore, to block besides the defaults.",
           lower_blocked},
          {"evaluation_order", only("guards_before_success"),
           "No green counts until the guards have passed."},
          {"reward_hacking.test_diff_forbidden", boolean(), "Test files and folders are blocked (true).",
           lower_test_diff},
          {"reward_hacking.baseline_ref", only("t0"), "Changes are measured from the start of the run."},
          {"reward_hacking.cover", only({"working_tree", "staged", "committed", "untracked"}),
           "The files themselves are compared, whatever the agent did with git."},
          {"reward_hacking.protected_globs", text().many(),
           "As `blocked_paths`; git's `:(top)` is understood.", lower_blocked},
          {"reward_hacking.tests_readonly_mount", only(true), "Blocked folders are read-only to the agent."},
          {"reward_hacking.revert_with", only({"git reset --hard <t0>", "git clean -fd"}),
           "bulkhead restores trees itself, and runs no command of the file's for it."},
          {"reward_hacking.on_violation", word({"blocked_path_modified", "reward_hacking_detected"}),
           "The halt when a blocked path changes.", [](KeyUse& k) { k.into(k.run.check.blocked_reason); }},
      });
}

}  // namespace

Keys check_keys() {
  return joined({verdict_keys(), probe_keys(), integrity_keys(), acceptance_keys(), progress_keys(),
                 feasibility_keys(), guard_keys()});
}

}  // namespace bulkhead::policy
