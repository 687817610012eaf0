#include "runner/loops/ratchet.h"

#include <algorithm>
#include <cmath>

namespace bulkhead::runner {
namespace {

Identities failures_of(const Verdict& verdict) {
  return verdict.failing() == nullptr ? Identities() : *verdict.failing();
}

// Higher is better. A list of failures is trusted only where the runner gives no count.
std::optional<double> score(const Verdict& verdict) {
  if (verdict.partial) return std::nullopt;
  if (verdict.tests) return static_cast<double>(verdict.passed());
  if (verdict.failing() == nullptr) return std::nullopt;
  return -static_cast<double>(verdict.failing()->size());
}

Identities listed_regressions(const Verdict& before, const Verdict& now) {
  const Identities& was = *before.listed_failures;
  Identities fresh = difference(*now.listed_failures, was);
  const Identities mended = difference(was, *now.listed_failures);
  if (now.ran() > before.ran() && !before.green && (was.empty() || !mended.empty())) {
    return before.tests ? intersection(fresh, before.tests->passing) : Identities();
  }
  // A file that could not be loaded has given way to the tests within it.
  std::erase_if(fresh, [&](const std::string& test) {
    for (auto end = test.find_first_of(":./ #>"); end != std::string::npos;
         end = test.find_first_of(":./ #>", end + 1)) {
      if (mended.contains(test.substr(0, end))) return true;
    }
    return false;
  });
  return fresh;
}

}  // namespace

Identities regressions(const Verdict& before, const Verdict& now) {
  if (before.listed_failures && now.listed_failures) return listed_regressions(before, now);
  if (now.green || !before.tests || !now.tests || before.passed() == 0) return {};
  const Identities fresh = difference(now.tests->failing, before.tests->failing);
  // Most runners name no passing test. But if all ran then, and no more run now, what did not fail passed.
  const bool all_had_run = before.tests->count == TestCount::exact && now.ran() <= before.ran();
  return all_had_run && !now.partial ? fresh : intersection(fresh, before.tests->passing);
}

Ratchet::Ratchet(policy::AcceptanceSettings settings, const Verdict& start)
    : settings_(settings), reference_(start) {
  if (score(start)) best_ = start;
}

bool Ratchet::falls_short(const Verdict& verdict) const {
  if (!settings_.ratchet || !best_ || verdict.green || verdict.partial) return false;
  const double best = *score(*best_);
  return !score(verdict) || *score(verdict) < best - settings_.band * std::abs(best);
}

std::optional<Setback> Ratchet::objection(const Verdict& verdict) const {
  if (settings_.superset) {
    if (Identities broken = regressions(reference_, verdict); !broken.empty()) {
      return Setback{.why = "It broke " + some_of(broken) + ".",
                     .back_to = verdict.partial ? "" : reference_.commit,
                     .broken = std::move(broken),
                     .mended = difference(failures_of(reference_), failures_of(verdict))};
    }
  }
  if (!falls_short(verdict) || (settings_.allow_worse && !fell_short_)) return std::nullopt;
  return Setback{.why = "Fewer tests passed than in the best attempt so far.", .back_to = best_->commit};
}

const Verdict& Ratchet::go_back_to(const std::string& commit) {
  if (best_ && commit != reference_.commit) reference_ = *best_;
  fell_short_ = false;
  return reference_;
}

void Ratchet::accept(const Verdict& verdict) {
  if (verdict.partial) return;
  fell_short_ = falls_short(verdict);
  // A broken build says nothing of the tests, so the next verdict is held to the one before it.
  if (verdict.tests || (verdict.listed_failures && !reference_.tests)) reference_ = verdict;
  if (score(verdict) && (!best_ || *score(verdict) >= *score(*best_))) best_ = verdict;
}

}  // namespace bulkhead::runner
