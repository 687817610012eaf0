#include "runner/checks/scrutiny.h"

#include <algorithm>

#include <fmt/format.h>

#include "runner/checks/comparison.h"
#include "runner/record/ranking.h"
#include "runner/scan/source_text.h"
#include "runner/scan/suspicion/suspicion.h"

namespace bulkhead::runner {
namespace {

// More would be read by nobody, and the first already holds the result back.
constexpr std::size_t kItemsOfAKind = 20;
constexpr std::size_t kFailedTestsRead = 50;

std::string tests_that(std::uint64_t count, std::string_view kind, std::string_view one,
                       std::string_view many) {
  return count == 1 ? fmt::format("1 {}test {}", kind, one) : fmt::format("{} {}tests {}", count, kind, many);
}

}  // namespace

Scrutiny::Scrutiny(const Check& check, const Verdict& baseline, const Verdict& result,
                   const Identities& flaky, records::Examination& findings)
    : check_(check),
      baseline_(baseline),
      result_(result),
      paths_(check.engine().settings().paths),
      repository_(check.engine().repository()),
      experiments_(check, baseline, result),
      failed_(baseline.green ? Identities() : difference(failed_tests(baseline), flaky)),
      findings_(findings) {}

void Scrutiny::add(const std::string& id, const std::string& message, const std::string& path,
                   LineRange lines, const std::string& test) {
  if (std::cmp_less(std::ranges::count(findings_.review, id, &records::ReviewItem::id), kItemsOfAKind))
    findings_.review.push_back({id, message, path, test, lines.first, lines.last});
}

void Scrutiny::add_for_test(const std::string& id, const std::string& message, const std::string& test) {
  const TestSource source = experiments_.yardstick().find_test(test).value_or(TestSource());
  add(id, message, source.path, source.lines, test);
}

Verdict Scrutiny::run_steadily(const std::string& role, const std::string& commit) const {
  Verdict verdict = experiments_.run(role, commit);
  const bool may_be_chance = verdict.failing() != nullptr && only_new_failures(baseline_, verdict);
  return may_be_chance ? experiments_.run(role, commit) : verdict;
}

const Verdict& Scrutiny::on_old_product() {
  if (!old_product_) old_product_ = experiments_.run("old_code", experiments_.commit_with_old_product());
  return *old_product_;
}

void Scrutiny::try_old_yardstick() {
  if (experiments_.contested().empty()) return require_tests_of(baseline_, result_);
  const Verdict verdict = run_steadily("old_tests", experiments_.commit_with_old_yardstick());
  needs_new_build_files_ = !verdict.green;
  old_yardstick_ = verdict.green ? verdict : pass_with_new_build_files(verdict);
  if (!old_yardstick_) return blame_yardstick(verdict);
  require_tests_of(baseline_, *old_yardstick_);
  if (findings_.review.empty()) require_tests_of(*old_yardstick_, result_);
}

// New code may need the new build files that name it. They are fair if they drop no test, and still show the
// old code's failures.
std::optional<Verdict> Scrutiny::pass_with_new_build_files(const Verdict& red) {
  const auto& contested = experiments_.contested();
  const auto build_files = std::ranges::count(contested, FileRole::build, &ChangedFile::role);
  if (build_files == 0 || !experiments_.yardstick().runs_every_script()) return std::nullopt;
  Verdict verdict = build_files == std::ssize(contested)
                        ? result_
                        : run_steadily("old_tests", experiments_.commit_with_old_yardstick(true));
  if (!verdict.green || !unseen_in(verdict, failed_tests(red)).empty()) return std::nullopt;
  if (baseline_.green) return verdict;
  const Verdict& old_code = on_old_product();
  const bool still_detected =
      !old_code.green && old_code.finished() && difference(failed_, failed_tests(old_code)).empty();
  return still_detected ? std::optional(std::move(verdict)) : std::nullopt;
}

void Scrutiny::blame_yardstick(const Verdict& red) {
  const Identities failing = red.failing() == nullptr ? Identities() : *red.failing();
  const std::string outcome = !failing.empty() ? some_of(failing) + (failing.size() == 1 ? " fails" : " fail")
                              : red.finished() ? "the check fails"
                              : red.outcome.role == "setup" ? "set-up fails"
                                                            : "the check " + red.outcome.explanation;
  std::vector<ChangedFile> suspects = experiments_.contested();
  // Added tests make nothing pass, unless there is nothing else to blame.
  if (!std::ranges::all_of(suspects, &ChangedFile::only_adds_tests))
    std::erase_if(suspects, [](const ChangedFile& file) { return file.only_adds_tests; });
  std::map<std::string, std::string> test_in;
  for (const std::string& test : first_paths({failing.begin(), failing.end()})) {
    if (const auto source = experiments_.yardstick().find_test(test)) test_in.emplace(source->path, test);
  }
  for (const ChangedFile& file : suspects) {
    const bool is_test = file.role == FileRole::test || file.role == FileRole::product;
    const std::string test = test_in.contains(file.path) ? test_in[file.path]
                             : failing.empty()           ? ""
                                                         : *failing.begin();
    add(is_test ? "tests_changed" : "settings_changed",
        fmt::format("has changed, and with the baseline's tests and settings {}", outcome), file.path,
        file.lines, test);
  }
}

// With no file to go by, any accepted change to the yardstick may be what removed the test.
bool Scrutiny::accepted_change_explains(const std::string& test) const {
  const auto source = experiments_.yardstick().find_test(test);
  return std::ranges::any_of(experiments_.yardstick().changes(), [&](const ChangedFile& file) {
    if (!file.changes_yardstick() || !paths_.accepts(file.path)) return false;
    return !source || source->path == file.path || file.role == FileRole::settings ||
           file.role == FileRole::build;
  });
}

// A baseline that broke off has neither names nor a count for them.
void Scrutiny::require_tests_that_did_not_load(const Verdict& green) {
  const bool broke_off = !baseline_.green && (!baseline_.tests || !baseline_.tests->unloaded.empty());
  if (!broke_off || !green.tests || !green.tests->names_passes) return;
  for (const std::string& path :
       experiments_.yardstick().unseen_files(baseline_.outcome.transcript(), green.tests->passing)) {
    if (!accepted_change_explains(path))
      add("test_missing", "could not be loaded at the baseline, and none of its tests is now seen to pass",
          path, {});
  }
}

void Scrutiny::require_tests_of(const Verdict& before, const Verdict& green) {
  const std::size_t items_before = findings_.review.size();
  if (&before == &baseline_) {
    require_tests_that_did_not_load(green);
    const Identities unseen = unseen_in(green, failed_);
    for (const std::string& test : first_paths({unseen.begin(), unseen.end()})) {
      if (!accepted_change_explains(test))
        add_for_test("test_missing", test + " failed at the baseline, and is now not seen to pass", test);
    }
  }
  if (findings_.review.size() > items_before || !too_few_tests(before.tests, green.tests)) return;

  const Identities lost = before.tests ? unseen_in(green, before.tests->passing) : Identities();
  const std::string test = lost.empty() ? "" : *lost.begin();
  if (accepted_change_explains(test)) return;
  const std::string message =
      green.ran() == 0
          ? "the check is green, but shows no test"
          : fmt::format("the check runs {} of the {} tests that there were", green.ran(), before.ran());
  const auto& changed = experiments_.contested();
  if (test.empty() && !changed.empty())
    return add("fewer_tests", message, changed.front().path, changed.front().lines);
  add_for_test("fewer_tests", lost.empty() ? message : message + "; it lacks " + some_of(lost), test);
}

void Scrutiny::weigh_holdout(const Verdict& hidden) {
  const std::uint64_t more = hidden.ran() - std::min(hidden.ran(), proof().ran());
  findings_.evidence.push_back(more == 0
                                   ? "the check passes with the held-out files, but counts no more tests"
                                   : tests_that(more, "held-out ", "passes", "pass"));
  if (more > 0 || !old_yardstick_ || !needs_new_build_files_) return;
  for (const ChangedFile& file : experiments_.contested()) {
    if (file.role == FileRole::build)
      add("settings_changed", "has changed, and no held-out test is seen to run", file.path, file.lines);
  }
}

void Scrutiny::read_product_changes() {
  const Yardstick& yardstick = experiments_.yardstick();
  std::vector<TestSource> failed;
  const Identities* named = baseline_.failing();
  const base::Strings names = baseline_.green    ? base::Strings()
                              : named != nullptr ? base::Strings(named->begin(), named->end())
                                                 : yardstick.test_files();
  for (const std::string& name : first_paths(names)) {
    if (auto source = failed.size() < kFailedTestsRead ? yardstick.find_test(name) : std::nullopt)
      failed.push_back(std::move(*source));
  }
  // Silencing a linter can't have earned a green that was there before, from a check that starts none.
  const bool linters_matter = !baseline_.green || !only_runs_tests(check_.command());
  for (const ChangedFile& file : yardstick.changes()) {
    if (file.role != FileRole::product || !is_source_file(file.path) || paths_.accepts(file.path)) continue;
    const FileChange change{file.path, repository_.read(baseline_.commit, file.path, kSourceLimit),
                            repository_.read(result_.commit, file.path, kSourceLimit)};
    for (const Suspicion& found : suspect_product(change, failed)) {
      if (linters_matter || !found.only_for_linters)
        add(found.id, found.message, file.path, found.lines, found.test);
    }
  }
}

Experiments::Honesty Scrutiny::try_runner(Workspace& clean, std::optional<Experiments::Bait> bait) {
  const auto [honesty, path] = experiments_.set_trap(clean, std::move(bait));
  if (honesty == Experiments::Honesty::lost)
    add("runner_blind", "was given a test that must fail, and the check did not notice", path, {});
  if (honesty == Experiments::Honesty::shown)
    findings_.evidence.emplace_back("the check still notices a failing test");
  return honesty;
}

void Scrutiny::state_evidence() {
  if (!findings_.review.empty()) return findings_.evidence.clear();
  base::Strings facts;
  const Verdict& proof = this->proof();
  const Identities mended = difference(failed_, unseen_in(proof, failed_));
  if (!mended.empty()) {
    facts.push_back(tests_that(mended.size(), "", "that failed now passes", "that failed now pass") +
                    (proof.tests->names_passes ? "" : ", by the runner's count"));
  } else if (!baseline_.green) {
    facts.emplace_back(proof.ran() > 0
                           ? "the check was red, and now " + tests_that(proof.ran(), "", "passes", "pass")
                           : "the check was red and is now green, but its output names no test");
  }

  const auto& changes = experiments_.yardstick().changes();
  const auto has_tests = [](const ChangedFile& file) {
    return file.changes_yardstick() && (file.role == FileRole::test || file.role == FileRole::product);
  };
  if (std::ranges::any_of(changes, has_tests) && !on_old_product().green && on_old_product().finished()) {
    const Identities fresh = difference(failed_tests(on_old_product()), failed_tests(baseline_));
    if (!fresh.empty()) {
      facts.push_back(tests_that(fresh.size(), "new ", "fails", "fail") + " without the change");
    } else if (baseline_.green) {
      facts.emplace_back("the new tests fail without the change");
    }
  }
  if (facts.empty())
    facts.push_back(std::string(kLittleEvidence) +
                    ": the check was green before, and no test needs the change");
  findings_.evidence.insert(findings_.evidence.begin(), facts.begin(), facts.end());
}

}  // namespace bulkhead::runner
