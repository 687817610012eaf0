// When an agent says that it is done, its work is most often green, and three runs of the check lie ahead: in
// its tree, on a clean checkout, and with a test that must fail. The oracle can begin with the last two, at
// once. If they go well, the first would add nothing; if not, it goes the usual way.

#include <algorithm>

#include "runner/checks/comparison.h"
#include "runner/checks/oracle.h"

namespace bulkhead::runner {
namespace {

// A quicker check would save less than its checkouts cost.
constexpr auto kSlowCheck = std::chrono::milliseconds(400);

// Each of these settings reads the tree of an iteration's check, or counts its runs.
bool is_plain(const policy::CheckSettings& check) {
  return check.failures_command.empty() && !check.probe.monitor.enabled && !check.probe.enabled &&
         !check.adequacy.coverage_delta && !check.integrity.coverage_from_baseline &&
         !check.integrity.coverage_percent;
}

// The trap's run is red whatever else happens, so it can only speak for failures that have names.
bool names_all_failures(const Verdict& baseline) {
  return baseline.tests &&
         (baseline.green || (!baseline.tests->failing.empty() && baseline.tests->unloaded.empty()));
}

}  // namespace

Verdict Oracle::judge_finished(Workspace& where) {
  head_start_ = {};
  const auto first = engine_.choose<records::CleanFirst>([&]() -> std::optional<records::CleanFirst> {
    const bool worth_it = clean_first_ && names_all_failures(baseline_) &&
                          baseline_.outcome.took >= kSlowCheck && is_plain(settings_);
    return worth_it ? std::optional(records::CleanFirst()) : std::nullopt;
  });
  if (!first) return judge(where);

  HeadStart start{.checkout = engine_.fork(where.commit())};
  engine_.aside([&] { lay_trap(start); });
  start.clean = guarded_check(check_, *start.checkout, records::CheckKind::iteration);
  // So a run that takes many iterations loses one check at most.
  clean_first_ = start.clean.green;
  if (!start.clean.green) {
    start = {};
    return judge(where);
  }
  Verdict verdict = start.clean;
  if (start.bait) head_start_ = std::move(start);
  return verdict;
}

void Oracle::lay_trap(HeadStart& start) {
  const Verdict unseen{.commit = start.checkout->commit()};
  start.bait = Experiments(check_, baseline_, unseen).choose_bait();
  // A second checkout would compile everything again, where the first need only compile one test.
  if (!start.bait || compiles_its_tests(*baseline_.tests)) return;
  if (!engine_.prepare(*start.checkout) || !engine_.can_run_ahead()) return;
  start.trapped = std::exchange(start.checkout, engine_.fork(unseen.commit));
  check_.start_ahead(*start.trapped, start.bait->prelude);
}

Oracle::HeadStart Oracle::take_head_start(const std::string& commit, records::Examination& findings) {
  HeadStart start = std::exchange(head_start_, {});
  if (start.clean.commit != commit) return {};
  findings.clean = record_of(start.clean, check_, records::CheckKind::clean_checkout);
  engine_.log(findings.clean);
  if (spring_trap(start)) return start;
  return {.bait = start.bait->verdict->finished() ? start.bait : std::nullopt};
}

// A green needs two runs that show the mended tests to pass, or one that passes by chance would do. The
// trap's run can be the second.
bool Oracle::spring_trap(HeadStart& start) {
  const Verdict& sprung = start.bait->verdict.emplace(
      check_.run(start.trapped ? *start.trapped : *start.checkout, "tripwire", start.bait->prelude));
  if (!sprung.finished() || !sprung.tests) return false;
  Identities others = sprung.tests->failing;
  std::erase_if(others, [&](const std::string& test) { return start.bait->is_named_by(test); });
  // A failure beside another run may come from the load.
  if (!others.empty() && start.trapped) {
    start.trapped.reset();
    return spring_trap(start);
  }
  if (!others.empty()) note_failure(start.clean.commit, others);
  const bool ran_them = sprung.tests->names_passes && !failed_tests(baseline_).empty()
                            ? unseen_in(sprung, failed_tests(baseline_)).empty()
                            : sprung.passed() >= start.clean.passed();
  return others.empty() && ran_them;
}

}  // namespace bulkhead::runner
