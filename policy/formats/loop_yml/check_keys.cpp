// What decides that the loop has succeeded, what it keeps, and when it gives up.

#include <algorithm>

#include "policy/formats/loop_yml/key.h"
#include "policy/path_spelling.h"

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

constexpr std::string_view kSupersetKey = "acceptance.no_regression.passing_set_superset_required";

void lower_test_count(KeyUse& k) {
  k.run.check.integrity.tests_from_baseline = true;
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
  std::string pattern =
      text.starts_with(kTop) ? "/" + text.substr(kTop.size()) : text.substr(text.starts_with(":/") ? 1 : 0);
  citing(text, [&] { check_pattern_spelling(pattern); });
  return pattern;
}

template <base::Strings BlockedPaths::* List>
void lower_patterns(KeyUse& k) {
  for (const auto& pattern : k.value) (k.run.paths.*List).push_back(guard_pattern(pattern));
}

void lower_protected_files(KeyUse& k) {
  for (const auto& pattern : k.value) k.run.check.integrity.protected_files.push_back(guard_pattern(pattern));
}

void lower_test_diff(KeyUse& k) {
  if (k.value == false) return;
  for (const auto& pattern : BlockedPaths::test_patterns()) k.run.paths.blocked.push_back(pattern);
}

Keys verdict_keys() {
  return {
      {"check", block("command"), "What tells the loop to stop."},
      {"check.coverage_report", text(), "The lcov or Cobertura file that the check writes.",
       [](KeyUse& k) { k.run.check.coverage_report = repository_path(k.text()); }},
      always("check.single_capture_per_iteration", true,
             "One run of the check gives both the verdict and the failing set."),
      always("check.capture", {"exit_code", "stdout", "stderr"}, "All three are kept."),
      {"check.phases.targeted", block("command"), "A quicker check for every iteration."},
      {"check.phases.targeted.run", only("every_iteration"), "The targeted phase follows each agent step."},
      {"check.phases.full", block("command"), "The check that decides."},
      {"check.phases.full.command", text(),
       "Its command. A different `check.command` becomes the targeted phase.", lower_full_phase},
      {"check.phases.full.run", only("before_halt"), "The full phase has the last word."},
      always("check.phases.full.required_before", {"success_condition_met", "no_progress_detected"},
             "Neither halt is reached without the full phase."),
      {"check.deterministic_probe", block(),
       "With this block, the check is probed before the first iteration.",
       [](KeyUse& k) { k.run.check.probe.enabled = true; }},
      {"check.deterministic_probe.derived_runs",
       integer(ProbeSettings::kLeastRuns, 1'000'000).or_word(kRuleOfThree),
       "As `runs`, or as many as the bound takes, which is more at a confidence above 0.95.",
       lower_derived_runs},
      {"check.deterministic_probe.report", only("confidence_bound"),
       "The bound that was reached is reported."},
      always("check.deterministic_probe.adversarial.report_broken_dimension", true,
             "The perturbation that broke the check is named."),
      {"check.deterministic_probe.sequential_monitor", block(),
       "With this block, the check's stability is watched during the loop.",
       [](KeyUse& k) { k.run.check.probe.monitor.enabled = true; }},
      {"check.deterministic_probe.sequential_monitor.ci_method", only("wilson_lower_bound"),
       "Stability is a Wilson bound."},
      {"check.adequacy.on_violation", only("check_inadequate"), "The halt when either fails."},
      {"check.metric_integrity.baseline_captured_at", only("t0"),
       "The baseline is taken when the run starts."},
      {"check.metric_integrity.min_test_count", integer(0).or_word("baseline"),
       "Green needs this many tests, and never fewer than the baseline.", lower_test_count},
      {"check.metric_integrity.coverage_floor", number(0, 100).or_word("baseline"),
       "Green needs this percentage of lines covered.", lower_coverage_floor},
      {"check.metric_integrity.protected_manifest_sha", text().many(),
       "Patterns of files that may not change; `runner.config`, `coverage.config`, `ci.yaml` and "
       "`test-deps.lockfile` stand for the usual ones.",
       lower_protected_files},
      {"check.metric_integrity.collected_set_monotonic", boolean(), "No test of the baseline may disappear.",
       [](KeyUse& k) { k.run.check.integrity.tests_from_baseline |= k.value == true; }},
      {"check.metric_integrity.on_violation", word({"metric_integrity_violation", "reward_hacking_detected"}),
       "The halt when one of these fails.", [](KeyUse& k) { k.into(k.run.check.integrity.reason); }},
  };
}

Keys progress_keys() {
  return {
      {"acceptance", block(), "With this block, an iteration that breaks a passing test is reverted.",
       [](KeyUse& k) { k.run.acceptance.superset = k.other(kSupersetKey) != false; }},
      {"acceptance.no_regression.on_violation", only("revert_to_last_accepted"),
       "It is reverted, and the agent is told."},
      {"acceptance.ratchet.metric", only("tests_passing"), "The ratchet counts passing tests."},
      {"acceptance.ratchet.accept_if", only(">= best_so_far"), "An iteration as good as the best is kept."},
      {"progress.no_progress.halt_if_passed_test_reenters", boolean(),
       "Halt when a reverted regression is repeated (true). Written out, also when a mended test fails "
       "again.",
       [](KeyUse& k) {
         k.run.progress.halt_on_reentry = k.run.progress.halt_on_kept_reentry = k.value == true;
       }},
      {"progress.init_sentinel", only("UNSET"), "An unknown failing set is never taken for an empty one."},
      always("progress.track_failing_set_per_iteration", true,
             "The journal has each iteration's failing set."),
      {"progress.no_progress.on_no_progress", only("no_progress_detected"), "The halt for a stalled loop."},
      {"progress.oscillation.on_detect", only("unsatisfiable_constraints"), "The halt for such a pair."},
      {"feasibility.known_feasible_ref", text().or_null(),
       "A commit at which the check is green, as for `--known-feasible-ref`.",
       [](KeyUse& k) { k.into(k.run.feasibility.ref); }},
      {"feasibility.on_unsatisfiable", only("infeasible_suspected"),
       "With this key, the halt for a stall when no such commit is known.",
       [](KeyUse& k) { k.run.feasibility.suspect = true; }},
      always("feasibility.distinguish_exhausted_improving_vs_stalled", true,
             "`explain-halt` says whether a higher limit would help."),
  };
}

Keys guard_keys() {
  return within(
      "guards",
      {
          {"blocked_paths", text().many(), "Patterns, as in .gitignore, whose change ends the run.",
           lower_patterns<&BlockedPaths::blocked>},
          {"unblock", text().many(),
           "As `--unblock`, but not for what the operator blocks, or files that run on a host.",
           lower_patterns<&BlockedPaths::file_unblocked>},
          {"allow_new", text().many(), "As `--allow-new`, but not for what the operator blocks.",
           lower_patterns<&BlockedPaths::file_allow_new>},
          {"evaluation_order", only("guards_before_success"),
           "No green counts until the guards have passed."},
          {"reward_hacking.test_diff_forbidden", boolean(), "Test files and folders are blocked (false).",
           lower_test_diff},
          {"reward_hacking.baseline_ref", only("t0"), "Changes are measured from the start of the run."},
          always("reward_hacking.cover", {"working_tree", "staged", "committed", "untracked"},
                 "The files themselves are compared, whatever the agent did with git."),
          {"reward_hacking.protected_globs", text().many(),
           "As `blocked_paths`; git's `:(top)` is understood.", lower_patterns<&BlockedPaths::blocked>},
          always("reward_hacking.tests_readonly_mount", true, "Blocked folders are read-only to the agent."),
          recorded("reward_hacking.revert_with", text().many(),
                   "bulkhead restores trees itself, and runs no command of the file's for it"),
          {"reward_hacking.on_violation", word({"blocked_path_modified", "reward_hacking_detected"}),
           "The halt when a blocked path changes.", [](KeyUse& k) { k.into(k.run.check.blocked_reason); }},
      });
}

}  // namespace

Keys check_keys() {
  return joined({verdict_keys(), progress_keys(), guard_keys()});
}

}  // namespace bulkhead::policy
