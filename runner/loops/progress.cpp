#include "runner/loops/progress.h"

#include <fmt/format.h>

namespace bulkhead::runner {
namespace {

const Identities* failing_set(const Verdict& verdict) {
  if (verdict.listed_failures && !verdict.listed_failures->empty()) return &*verdict.listed_failures;
  return verdict.tests && !verdict.tests->failing.empty() ? &verdict.tests->failing : nullptr;
}

// Times and addresses differ between two runs of the same failure; other numbers may be its substance.
std::string without_noise(std::string_view text) {
  std::string kept;
  while (!text.empty()) {
    const bool address = text.starts_with("0x");
    const auto end =
        std::min(text.find_first_not_of(address ? "0123456789abcdefx" : "0123456789.:"), text.size());
    const std::string_view number = text.substr(0, std::max<std::size_t>(end, 1));
    text.remove_prefix(number.size());
    const bool time =
        text.starts_with("ms") || text.starts_with(" ms") || text.starts_with('s') || text.starts_with(" s");
    if (end == 0 || !(address || time)) kept += number;
  }
  return kept;
}

std::string fingerprint(const Verdict& verdict) {
  if (const Identities* failing = failing_set(verdict)) {
    return base::sha256_hex(base::join({failing->begin(), failing->end()}, "\n"));
  }
  return base::sha256_hex(
      fmt::format("{} {}", verdict.outcome.status, without_noise(verdict.outcome.transcript())));
}

}  // namespace

Progress::Progress(const Verdict& baseline, int patience) : patience_(patience) {
  if (!baseline.green) accept(baseline);
  accepted_failures_ = baseline.listed_failures;
  since_fewest_ = repeats_ = 0;
}

Identities Progress::regressions(const Verdict& verdict) const {
  if (!accepted_failures_ || !verdict.listed_failures) return {};
  return difference(*verdict.listed_failures, *accepted_failures_);
}

void Progress::accept(const Verdict& verdict) {
  if (verdict.listed_failures) accepted_failures_ = verdict.listed_failures;
  regressed_again_.clear();
  std::string print = fingerprint(verdict);
  repeats_ = print == fingerprint_ ? repeats_ + 1 : 0;
  fingerprint_ = std::move(print);

  const Identities* failing = failing_set(verdict);
  if (failing == nullptr) return;
  // Mending a broken import or build uncovers failures that were there all along.
  const std::uint64_t passing =
      verdict.tests ? verdict.tests->ran - std::min(verdict.tests->ran, verdict.tests->failed) : 0;
  if (!fewest_failures_ || failing->size() < *fewest_failures_ || passing > most_passing_) {
    fewest_failures_ = failing->size();
    most_passing_ = std::max(most_passing_, passing);
    since_fewest_ = 0;
  } else {
    ++since_fewest_;
  }
}

void Progress::reject(const Identities& regressions) {
  regressed_again_ = difference(regressions, difference(regressions, regressed_before_));
  regressed_before_.insert(regressions.begin(), regressions.end());
  ++since_fewest_;
}

std::optional<Conclusion> Progress::stuck() const {
  using enum policy::HaltReason;
  if (!regressed_again_.empty()) {
    return Conclusion{same_test_regressed,
                      "the agent has broken the same tests twice: " + some_of(regressed_again_)};
  }
  if (repeats_ >= patience_) {
    return Conclusion{same_failure_repeated,
                      fmt::format("{} iterations in a row left the same failure", repeats_)};
  }
  if (since_fewest_ >= patience_) {
    return Conclusion{no_progress_detected,
                      fmt::format("{} iterations in a row brought no fewer failures", since_fewest_)};
  }
  return std::nullopt;
}

}  // namespace bulkhead::runner
