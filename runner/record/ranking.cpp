#include "runner/record/ranking.h"

#include <limits>
#include <tuple>

#include "clone/repository.h"
#include "runner/record/journal.h"

namespace bulkhead::runner {
namespace {

using records::CheckKind;

// A test that no longer runs counts as failed, or breaking the build would be a way to win.
std::optional<std::uint64_t> failures_in(const records::Verdict& verdict, std::uint64_t ran_at_baseline) {
  if (verdict.green) return 0;
  if (verdict.failures > 0U) return verdict.failures;
  if (!verdict.tests || verdict.tests->failed == 0) return std::nullopt;
  return verdict.tests->failed + (ran_at_baseline - std::min(ran_at_baseline, verdict.tests->ran));
}

std::optional<std::uint64_t> failures_of_result(const RunStatus& run, clone::Repository* repository) {
  std::vector<records::Verdict> verdicts;
  std::uint64_t ran_at_baseline = 0;
  read_foreign_journal(run.run.journal(), [&](const Event& event) {
    const auto* verdict = event.as<records::Verdict>();
    if (verdict == nullptr || verdict->kind == CheckKind::targeted) return;
    if (verdict->kind == CheckKind::baseline && verdict->tests) ran_at_baseline = verdict->tests->ran;
    verdicts.push_back(*verdict);
  });
  for (auto verdict = verdicts.rbegin(); verdict != verdicts.rend(); ++verdict) {
    // A result may have had its history tidied since it was checked.
    const bool same = verdict->commit == run.commit ||
                      (repository != nullptr && repository->holds(verdict->commit, run.commit) &&
                       repository->tree_of(verdict->commit) == repository->tree_of(run.commit));
    if (same) return failures_in(*verdict, ran_at_baseline);
  }
  return std::nullopt;
}

std::uint64_t count_changed_lines(const RunStatus& run, clone::Repository& repository) {
  std::uint64_t lines = 0;
  if (run.commit == run.base_commit) return lines;
  bool in_hunk = false;
  repository.diff(run.base_commit, run.commit, clone::DiffForm::readable, [&](std::string_view line) {
    in_hunk = line.starts_with("@@") || (in_hunk && !line.starts_with("diff "));
    if (in_hunk && (line.starts_with('+') || line.starts_with('-'))) ++lines;
    return true;
  });
  return lines;
}

}  // namespace

Contender Contender::of(const RunDir& attempt) {
  Contender contender{.status = status_of(attempt), .promoted = exists(attempt.promoted())};
  const std::string agent = stored_settings(attempt).loop.agent;
  contender.agent = agent.empty() ? "--exec" : agent;
  try {
    const auto repository = clone::Repository::open(attempt.repository());
    contender.failures = failures_of_result(contender.status, repository.get());
    contender.changed_lines = count_changed_lines(contender.status, *repository);
  } catch (const policy::Halt&) {
    // `gc` or a power cut took its commits.
    contender.failures = failures_of_result(contender.status, nullptr);
  }
  return contender;
}

Contender::Class Contender::standing() const {
  using enum policy::HaltReason;
  if (status.succeeded()) return Class::success;
  if (!status.halt_reason) return Class::unfinished;
  const policy::HaltReason reason = *status.halt_reason;
  if (!status.rejected_by.empty()) return Class::disqualified;
  if (reason == human_required && !status.review.empty()) return Class::review;
  // However few tests such a result fails, it came by that in a way that must not win.
  const bool broke_a_guard = reason == blocked_path_modified || reason == metric_integrity_violation ||
                             reason == reward_hacking_detected || reason == hermeticity_violation ||
                             reason == reviewer_rejected;
  return broke_a_guard ? Class::disqualified : Class::unfinished;
}

std::size_t Contender::evidence() const {
  return std::ranges::count_if(status.evidence, [](const std::string& fact) {
    return fact.find(kLittleEvidence) == std::string::npos;
  });
}

bool outranks(const Contender& one, const Contender& other) {
  const auto key = [](const Contender& contender) {
    constexpr auto kUnknown = std::numeric_limits<std::uint64_t>::max();
    const RunStatus& run = contender.status;
    const bool unfinished = contender.standing() > Contender::Class::review;
    return std::tuple(contender.standing(), unfinished ? contender.failures.value_or(kUnknown) : 0,
                      kUnknown - contender.evidence(), run.review.size(),
                      // What the operator took stays the winner when `gc` has removed it.
                      !contender.promoted,
                      // Doing nothing is the smallest diff, but no work to go on from.
                      unfinished && run.commit == run.base_commit,
                      contender.changed_lines.value_or(kUnknown));
  };
  return key(one) < key(other);
}

}  // namespace bulkhead::runner
