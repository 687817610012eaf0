#include "runner/checks/probe.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "runner/checks/confidence.h"
#include "runner/checks/perturbations.h"
#include "runner/checks/stability.h"

namespace bulkhead::runner {
namespace {

using policy::Halt;
using policy::HaltReason;

// A fair coin repeats a pattern of two runs this often about once in 65,000 tries.
constexpr int kRepeatsToBlameLeftovers = 8;

int runs_wanted(const policy::ProbeSettings& settings) {
  if (settings.runs) return *settings.runs;
  return settings.max_flake_rate ? runs_for_flake_rate(*settings.max_flake_rate, settings.confidence)
                                 : policy::ProbeSettings::kLeastRuns;
}

// Runners print suites as their workers finish them, and Jest adds a time only to what took long enough.
std::multiset<std::string> comparable_lines(std::string_view output) {
  std::multiset<std::string> lines;
  const std::string quiet = without_noise(output);
  for (std::string_view line : base::lines(quiet)) {
    for (const std::string_view time : {" ( ms)", " (ms)", " ( s)", ", estimated  s"}) {
      if (line.ends_with(time)) line.remove_suffix(time.size());
    }
    if (!base::trim(line).empty()) lines.emplace(line);
  }
  return lines;
}

class Probe {
 public:
  Probe(const Check& check, const std::string& commit, const policy::ProbeSettings& settings)
      : check_(check),
        commit_(commit),
        settings_(settings),
        where_(fresh()),
        first_(check.run(*where_, "probe")) {
    if (!first_.green) require_runnable(first_.outcome);
    report_.runs = 1;
    report_.green = first_.green;
    report_.confidence = settings.confidence;
  }

  ProbeReport carry_out(std::optional<policy::Duration> allowed) {
    report_.fault = repeat(allowed);
    if (!report_.fault && settings_.side_effects) report_.fault = find_side_effects();
    if (!report_.fault) report_.fault = perturb();
    if (!report_.fault) report_.shortfall = shortfall();
    return report_;
  }

 private:
  std::unique_ptr<Workspace> fresh() const { return check_.engine().fork(commit_); }

  Verdict run_next(const Prelude& prelude = {}) {
    if (settings_.reset) where_ = fresh();
    return check_.run(*where_, "probe", prelude);
  }

  std::string shortfall() const {
    if (!settings_.max_flake_rate) return "";
    const double bound = flake_rate_bound(report_.runs, settings_.confidence);
    if (bound <= *settings_.max_flake_rate) return "";
    return fmt::format(
        "max_flake_rate {} is not met: {} runs of the check agreed, which shows only {:.3g}, and it takes "
        "{}. {}",
        *settings_.max_flake_rate, report_.runs, bound,
        runs_for_flake_rate(*settings_.max_flake_rate, settings_.confidence),
        settings_.runs ? "Raise `runs`, or the rate"
                       : "Raise the rate, or --max-duration, half of which a probe may take");
  }

  bool agrees(const Verdict& other) const {
    const auto same_text = [&](const char* part, std::string Outcome::* stream) {
      return std::ranges::count(settings_.fingerprint, part) == 0 ||
             comparable_lines(first_.outcome.*stream) == comparable_lines(other.outcome.*stream);
    };
    return same_result(first_, other) && same_text("stdout_normalized", &Outcome::out) &&
           same_text("stderr_normalized", &Outcome::err);
  }

  std::optional<Halt> repeat(std::optional<policy::Duration> allowed) {
    if (settings_.hermetic) require_hermetic(first_);
    // Making a checkout and setting it up takes time too, so the clock is asked.
    const auto started = std::chrono::steady_clock::now();
    const auto time_is_up = [&] {
      if (!allowed || settings_.runs || report_.runs % policy::ProbeSettings::kLeastRuns != 0) return false;
      const auto time = check_.engine().choose<records::ProbeTime>([&] {
        const auto a_run = (std::chrono::steady_clock::now() - started) / (report_.runs - 1);
        return records::ProbeTime{a_run > std::chrono::duration<double>(*allowed) / runs_wanted(settings_)};
      });
      return time && time->over;
    };
    while (report_.runs < runs_wanted(settings_) && !time_is_up()) {
      const Verdict next = run_next();
      ++report_.runs;
      if (!agrees(next)) return disagreement(next, report_.runs, !settings_.reset);
    }
    return std::nullopt;
  }

  // Whether, on one new checkout after another, it is always the same run that differs.
  bool always_differs_at(int position) const {
    if (position > policy::ProbeSettings::kLeastRuns) return false;
    for (int repeat = 0; repeat < kRepeatsToBlameLeftovers; ++repeat) {
      const auto where = fresh();
      for (int run = 1; run <= position; ++run) {
        if (agrees(check_.run(*where, "probe")) == (run == position)) return false;
      }
    }
    return true;
  }

  Halt disagreement(const Verdict& other, int position, bool in_one_checkout) const {
    const bool output_only = same_result(first_, other);
    const std::string fact =
        output_only ? fmt::format("run {} of the check printed other output than the first", position)
                    : fmt::format("the check first {}, and in run {} {}", result_text(first_), position,
                                  result_text(other));
    if (in_one_checkout && always_differs_at(position)) {
      return {HaltReason::check_has_side_effects,
              fact + ", because of files that it leaves in /work; have it clean up, or write to /tmp"};
    }
    return {output_only ? HaltReason::check_not_deterministic : HaltReason::check_flaky,
            fact + ", with no change to the code; mend or leave out what varies"};
  }

  std::optional<Halt> find_side_effects() {
    if (const base::Strings& undone = first_.outcome.undone; !undone.empty()) {
      return Halt(HaltReason::check_has_side_effects,
                  "the check changes tracked files: " + some_of({undone.begin(), undone.end()}));
    }
    // Otherwise every run so far has followed another in one checkout.
    if (!settings_.reset) return std::nullopt;
    const Verdict again = check_.run(*where_, "probe");
    return agrees(again) ? std::nullopt : std::optional(disagreement(again, 2, true));
  }

  std::optional<Halt> perturb() {
    for (const auto& [name, chosen, prelude, took_hold] : perturbations()) {
      if (!(settings_.perturb.*chosen)) continue;
      bool reached = took_hold == nullptr;
      for (int round = 1; round <= kPerturbationRounds; ++round) {
        const Verdict disturbed = run_next(prelude(round));
        reached = reached || took_hold(disturbed);
        // A runner that stops at its first failure may meet another one first.
        if (disturbed.green == first_.green) continue;
        report_.broken_dimension = name;
        return Halt(HaltReason::check_flaky,
                    fmt::format("the check {} when left alone, but {} under another {}", result_text(first_),
                                result_text(disturbed), name));
      }
      (reached ? report_.withstood : report_.ignored).emplace_back(name);
    }
    return std::nullopt;
  }

  const Check& check_;
  const std::string& commit_;
  const policy::ProbeSettings& settings_;
  std::unique_ptr<Workspace> where_;
  Verdict first_;
  ProbeReport report_;
};

}  // namespace

records::Probe ProbeReport::record() const {
  return {.runs = runs,
          .stable = !fault,
          .green = green,
          .confidence = confidence,
          .flake_rate_bound = fault ? std::nullopt : std::optional(flake_rate_bound(runs, confidence)),
          .withstood = withstood,
          .broken_dimension = broken_dimension.empty() ? std::nullopt : std::optional(broken_dimension)};
}

base::Strings ProbeReport::warnings() const {
  base::Strings all;
  for (const std::string& name : ignored)
    all.push_back("the probe could not try another " + name +
                  ": the check's output shows no test runner that obeyed");
  if (!shortfall.empty()) all.push_back(shortfall);
  return all;
}

ProbeReport probe_check(const Check& check, const std::string& commit, const policy::ProbeSettings& settings,
                        std::optional<policy::Duration> allowed) {
  return Probe(check, commit, settings).carry_out(allowed);
}

void require_hermetic(const Verdict& verdict) {
  if (verdict.outcome.role == "setup" || verdict.outcome.network_attempts == 0) return;
  throw Halt(HaltReason::check_not_hermetic,
             "the check tried to reach the network; fetch what it needs in set-up, or run it as a service");
}

}  // namespace bulkhead::runner
