// The oracle's last word on a green result. All of it is one effect, so a resumed run takes the findings as
// they were, whatever a later release would make of the same files.

#include <algorithm>

#include <fmt/format.h>

#include "runner/checks/adequacy.h"
#include "runner/checks/comparison.h"
#include "runner/checks/holdout.h"
#include "runner/checks/oracle.h"
#include "runner/checks/scrutiny.h"

namespace bulkhead::runner {
namespace {

using Finding = records::Examination::Finding;

// A test that fails one time in five still fails all of these less than one time in a hundred.
constexpr int kRunsToRuleOutChance = 3;
// One that fails half of the time passes one of these 31 times in 32.
constexpr int kBaselineRunsToShowChance = 5;

}  // namespace

records::Examination Oracle::examine(const std::string& commit) {
  clone::Repository& repository = engine_.repository();
  if (confirmed_ && repository.tree_of(confirmed_->clean.commit) == repository.tree_of(commit)) {
    // The receipt looks for a verdict at its own commit.
    if (std::exchange(confirmed_->clean.commit, commit) != commit)
      engine_.aside([&] { engine_.log(confirmed_->clean); });
    return *confirmed_;
  }
  const auto findings = engine_.choose<records::Examination>([&] {
    records::Examination fresh;
    engine_.aside([&] { fresh = examine_afresh(commit); });
    return fresh;
  });
  // An earlier release has confirmed it in its own way, and gone on.
  if (!findings) return {.finding = Finding::confirmed};

  if (findings->finding == Finding::confirmed) confirmed_ = findings;
  if (findings->finding == Finding::unconfirmed && !findings->failing.empty())
    note_failure(commit, {findings->failing.begin(), findings->failing.end()});
  return *findings;
}

records::Examination Oracle::examine_afresh(const std::string& commit) {
  records::Examination findings;
  HeadStart start = take_head_start(commit, findings);
  const auto checkout = start.checkout ? std::move(start.checkout) : engine_.fork(commit);
  const Verdict clean = start.clean.green ? start.clean : confirm(*checkout, findings);
  if (!clean.green) return findings;
  guard_coverage(check_, *checkout, settings_, baseline_coverage_);
  weigh_earlier_failures(clean, findings);
  for (const std::string& path : checkout->tests_of_setup())
    findings.review.push_back({"setup_writes_tests", "is written by set-up, where no diff shows it", path});

  Scrutiny scrutiny(check_, baseline_, clean, {findings.flaky.begin(), findings.flaky.end()}, findings);
  scrutiny.try_old_yardstick();
  findings.finding = passes_holdout(commit, scrutiny) ? Finding::confirmed : Finding::held_out;
  if (findings.finding != Finding::confirmed) return findings;
  scrutiny.read_product_changes();
  if (scrutiny.try_runner(*checkout, std::move(start.bait)) != Experiments::Honesty::shown &&
      settings_.integrity.canary) {
    // The operator asked for this proof, so a suite that can't be given a test is broken outright.
    require_broken_tests_noticed(check_, commit, settings_.integrity.reason);
  }
  compare_with_start_of_run(clean, findings);
  scrutiny.state_evidence();
  if (!flake_shortfall_.empty()) findings.review.push_back({kFlakeBoundUnmet, flake_shortfall_});
  // In a checkout of their own, since what the trap left behind could pass for a caught mutant.
  if (settings_.adequacy.mutation) guard_mutants(check_, *engine_.fork(commit));
  return findings;
}

Verdict Oracle::confirm(Workspace& clean, records::Examination& findings) {
  Verdict verdict = guarded_check(check_, clean, records::CheckKind::clean_checkout);
  Identities failed_once;
  // On new checkouts, so that nothing which a failed run left behind can make the next one pass.
  for (int runs = 1; runs < kRunsToRuleOutChance && verdict.failing() != nullptr && may_be_chance(verdict);
       ++runs) {
    failed_once.insert(verdict.failing()->begin(), verdict.failing()->end());
    clean.discard_tree();
    verdict = guarded_check(check_, clean, records::CheckKind::clean_checkout);
  }
  if (verdict.outcome.role == "check" && !verdict.finished()) {
    throw policy::Halt(policy::HaltReason::execution_failure,
                       "the check is green, but on a clean checkout it " + verdict.outcome.explanation +
                           "; `resume` tries again");
  }
  findings.clean = record_of(verdict, check_, records::CheckKind::clean_checkout);
  if (verdict.green) {
    note_flaky(failed_once);
    return verdict;
  }
  findings.printed =
      engine_.outputs().store(fmt::format("The {} exited {} and printed:\n\n{}", verdict.outcome.role,
                                          verdict.outcome.status, verdict.outcome.transcript()));
  if (const Identities* failing = verdict.failing())
    findings.failing = first_paths({failing->begin(), failing->end()});
  return verdict;
}

// Under the baseline's settings, since the result's could leave the held-out tests out.
bool Oracle::passes_holdout(const std::string& commit, Scrutiny& scrutiny) {
  if (settings_.holdout.empty()) return true;
  const Verdict hidden = check_with_holdout(check_, scrutiny.proof().commit);
  records::Verdict record = record_of(hidden, check_, records::CheckKind::holdout);
  record.commit = commit;
  record.files_sha256 = holdout_digest(engine_.run());
  engine_.log(record);
  if (hidden.green) scrutiny.weigh_holdout(hidden);
  return hidden.green;
}

// Running a check until it passes must never turn a failure of the baseline into a pass.
void Oracle::weigh_earlier_failures(const Verdict& clean, records::Examination& findings) {
  if (!failures_.any || failures_.tree != engine_.repository().tree_of(clean.commit)) return;
  note_flaky(failures_.tests);
  if (baseline_.green) return;
  const Identities failed = baseline_.tests ? baseline_.tests->failing : Identities();
  if (failed.empty()) {
    findings.review.push_back(
        {"flaky_test", "the check was red at the baseline, and both red and green on the result's files"});
    return;
  }
  // One that comes and goes at the baseline too is not what the work was about, if other failures were.
  Identities wavering = intersection(failures_.tests, failed);
  const bool others_failed = wavering.size() < failed.size();
  for (int runs = 0; others_failed && !wavering.empty() && runs < kBaselineRunsToShowChance; ++runs) {
    for (const std::string& test :
         recovered(baseline_, check_.run(*engine_.fork(baseline_.commit), "recheck"))) {
      if (wavering.erase(test) > 0) findings.flaky.push_back(test);
    }
  }
  for (const std::string& test : first_paths({wavering.begin(), wavering.end()})) {
    findings.review.push_back(
        {.id = "flaky_test",
         .message = test + " failed at the baseline, and both failed and passed on the result's files",
         .test = test});
  }
}

// A later loop's own baseline would not show what an earlier loop did to its tests.
void Oracle::compare_with_start_of_run(const Verdict& clean, records::Examination& findings) {
  const std::string& start = engine_.repository().base_commit();
  if (baseline_.commit == start || !findings.review.empty()) return;
  const Verdict unmeasured{.commit = start};
  const Experiments earlier_work(check_, unmeasured, baseline_);
  if (std::ranges::all_of(earlier_work.contested(), &ChangedFile::only_adds_tests)) return;
  const Verdict at_start = earlier_work.run("baseline", start);
  if (at_start.ran() > 0) Scrutiny(check_, at_start, clean, {}, findings).try_old_yardstick();
}

}  // namespace bulkhead::runner
