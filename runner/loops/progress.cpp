#include "runner/loops/progress.h"

#include <algorithm>

#include <fmt/format.h>

#include "runner/scan/source_text.h"

namespace bulkhead::runner {
namespace {

using enum policy::HaltReason;

constexpr std::size_t kCountsKept = 20;

// Every file:line that the output names.
std::string locations_in(std::string_view output) {
  std::string locations;
  for (const auto line : base::lines(output)) {
    for (const auto word : base::split(line, ' ')) {
      const auto parts = base::split(word, ':');
      if (parts.size() > 1 && is_source_file(parts[0]))
        locations += fmt::format("{}:{}\n", parts[0], parts[1]);
    }
    if (base::trim(line).starts_with("File \"")) locations += line;
  }
  return locations;
}

}  // namespace

Progress::Progress(const Verdict& start, policy::ProgressSettings settings, int patience)
    : settings_(std::move(settings)), patience_(patience) {
  if (!start.green) accept(start);
  since_better_ = 0;
  improving_ = false;
}

std::string Progress::fingerprint(const Verdict& verdict) const {
  // Installers name a new log file each time, which would pass for a new failure.
  if (verdict.outcome.role == "setup") return "set-up failed";
  const auto counts = [&](const char* part) { return std::ranges::count(settings_.identity, part) > 0; };
  const Identities* failing = verdict.failing();
  base::Hasher hash;
  if (failing != nullptr && counts("test_id"))
    hash.update(base::join({failing->begin(), failing->end()}, "\n"));
  if (counts("assertion_location")) hash.update(locations_in(verdict.outcome.transcript()));
  if (failing == nullptr || counts("message_hash")) {
    hash.update(fmt::format("{} {}", verdict.outcome.status, without_noise(verdict.outcome.transcript())));
  }
  return hash.hex();
}

void Progress::follow_fingerprint(const Verdict& verdict) {
  std::string print = fingerprint(verdict);
  repeats_ = print == fingerprint_ ? repeats_ + 1 : 0;
  if (fingerprints_.insert(print).second) {
    returns_ = 0;
  } else if (repeats_ == 0) {
    ++returns_;
  }
  fingerprint_ = std::move(print);
}

void Progress::follow_counts(const Verdict& verdict) {
  const Identities* failing = verdict.failing();
  improving_ = false;
  if (failing == nullptr) return;
  ever_failed_.insert(failing->begin(), failing->end());
  if (failing_counts_.size() == kCountsKept) failing_counts_.erase(failing_counts_.begin());
  failing_counts_.push_back(failing->size());

  Record& record = records_.at(verdict.partial ? 1 : 0);
  // Mending a broken import or build uncovers failures that were there all along.
  improving_ = !record.fewest_failures || failing->size() < *record.fewest_failures ||
               verdict.passed() > record.most_passing;
  // A phase's first count has nothing to be better than, unless the other phase had none either.
  if (!record.fewest_failures && failing_counts_.size() > 1) improving_ = false;
  if (improving_ || !record.fewest_failures)
    record = {failing->size(), std::max(record.most_passing, verdict.passed())};
  since_better_ = improving_ ? 0 : since_better_ + 1;
  if (improving_) repeats_ = returns_ = 0;
}

void Progress::accept(const Verdict& verdict, const Identities& broken) {
  relapse_.reset();
  if (const Identities back = intersection(broken, ever_failed_);
      !back.empty() && settings_.halt_on_kept_reentry) {
    relapse_ = {oscillation_detected, "tests that had been mended fail again: " + some_of(back)};
  }
  follow_fingerprint(verdict);
  follow_counts(verdict);
}

void Progress::reject(const Setback& setback) {
  relapse_.reset();
  improving_ = false;
  ++since_better_;
  const Identities again = intersection(setback.broken, ever_broken_);
  ever_broken_.insert(setback.broken.begin(), setback.broken.end());

  if (settings_.contradictory_cycles && !setback.mended.empty() && !setback.broken.empty()) {
    const std::string trade =
        fmt::format("mending {} broke {}", some_of(setback.mended), some_of(setback.broken));
    if (const int times = ++trades_[trade]; times >= *settings_.contradictory_cycles) {
      relapse_ = {unsatisfiable_constraints,
                  fmt::format("{} times, {}; they may contradict each other", times, trade)};
    }
  } else if (!again.empty() && settings_.halt_on_reentry) {
    relapse_ = {same_test_regressed, "the agent has broken the same tests twice: " + some_of(again)};
  }
}

void Progress::announce(bool changed_files, bool green) {
  if (changed_files) {
    since_better_ = repeats_ = returns_ = 0;
  } else if (green) {
    ++since_better_;
  }
}

std::optional<Conclusion> Progress::stuck() const {
  if (relapse_) return relapse_;
  if (returns_ >= std::max(2, patience_ - 1)) {
    return Conclusion{oscillation_detected,
                      "the loop goes round in a circle of failures that it has seen before"};
  }
  if (repeats_ >= settings_.repeat_limit.value_or(patience_)) {
    return Conclusion{same_failure_repeated,
                      fmt::format("{} iterations in a row left the same failure", repeats_)};
  }
  if (since_better_ >= patience_) {
    return Conclusion{no_progress_detected,
                      fmt::format("{} iterations in a row brought no fewer failures", since_better_)};
  }
  return std::nullopt;
}

base::Json Progress::to_json() const {
  const bool stalled = idle_iterations() > 0 || returns_ > 0;
  return {{"trend", improving_ ? "improving"
                    : stalled  ? "stalled"
                               : "unknown"},
          {"idle_iterations", idle_iterations()},
          {"failing", failing_counts_}};
}

}  // namespace bulkhead::runner
