#include "runner/checks/experiments.h"

#include <algorithm>

#include "base/system.h"
#include "runner/scan/source_text.h"
#include "runner/scan/yardstick/canary.h"

namespace bulkhead::runner {
namespace {

Snapshot snapshot_of(clone::Repository& repository, const std::string& commit) {
  return {repository.files(commit), [&repository, commit](const std::string& path) {
            return repository.read(commit, path, kSourceLimit);
          }};
}

Yardstick yardstick_of(const Check& check, const Verdict& baseline, const Verdict& result) {
  clone::Repository& repository = check.engine().repository();
  CheckFacts facts{.command = check.command(), .subdir = check.engine().subdir()};
  // The result's own output could pass product code off as a test, but that only has it judged more strictly.
  for (const Verdict* verdict : {&result, &baseline}) {
    if (!verdict->tests) continue;
    facts.runner = verdict->tests->runner;
    facts.tests.insert(verdict->tests->failing.begin(), verdict->tests->failing.end());
    facts.tests.insert(verdict->tests->passing.begin(), verdict->tests->passing.end());
    facts.files.insert(verdict->tests->files.begin(), verdict->tests->files.end());
  }
  base::Strings changed;
  for (auto& change : repository.changes(baseline.commit, result.commit))
    changed.push_back(std::move(change.path));
  return {snapshot_of(repository, baseline.commit), snapshot_of(repository, result.commit), std::move(facts),
          std::move(changed)};
}

// Code that knew the name could let just that test fail.
std::string random_mark() {
  std::string mark = base::random_bytes(12);
  for (char& letter : mark) letter = static_cast<char>('a' + (static_cast<unsigned char>(letter) % 26));
  return mark;
}

std::string runner_of(const Verdict& verdict) {
  return verdict.tests ? verdict.tests->runner : "";
}

}  // namespace

Experiments::Experiments(const Check& check, const Verdict& baseline, const Verdict& result)
    : check_(check), baseline_(baseline), result_(result), yardstick_(yardstick_of(check, baseline, result)) {
  for (const ChangedFile& file : yardstick_.changes()) {
    if (file.changes_yardstick() && !check.engine().settings().paths.accepts(file.path))
      contested_.push_back(file);
  }
}

std::string Experiments::compose(const std::vector<ChangedFile>& files,
                                 Version ChangedFile::* version) const {
  std::map<std::string, clone::Replacement> paths;
  for (const ChangedFile& file : files) {
    const auto& [source, text] = file.*version;
    if (source == Version::Source::baseline) paths[file.path] = {.commit = baseline_.commit};
    if (source == Version::Source::text) paths[file.path] = {.text = text};
  }
  return repository().compose(result_.commit, paths);
}

std::string Experiments::commit_with_old_yardstick(bool but_build_files) const {
  std::vector<ChangedFile> files = contested_;
  if (but_build_files)
    std::erase_if(files, [](const ChangedFile& file) { return file.role == FileRole::build; });
  return compose(files, &ChangedFile::old_yardstick);
}

std::string Experiments::commit_with_old_product() const {
  return compose(yardstick_.changes(), &ChangedFile::old_product);
}

Verdict Experiments::run(const std::string& role, const std::string& commit) const {
  return check_.run(*check_.engine().fork(commit), role);
}

bool Experiments::Bait::is_named_by(const std::string& test) const {
  return base::to_lower(test).find(mark) != std::string::npos;
}

std::optional<Experiments::Bait> Experiments::choose_bait() const {
  // First where the failures were, since a shortcut need only blind the tests that show them.
  base::Strings candidates;
  if (const Identities* failed = baseline_.failing()) {
    for (const std::string& test : first_paths({failed->begin(), failed->end()})) {
      if (const auto source = yardstick_.find_test(test)) candidates.push_back(source->path);
    }
  }
  std::ranges::move(yardstick_.test_files(), std::back_inserter(candidates));

  const std::string mark = random_mark();
  for (const std::string& path : first_paths(candidates)) {
    const auto text = repository().read(result_.commit, path, kSourceLimit);
    const auto canary = text
                            ? with_canary(path, *text, runner_of(baseline_.tests ? baseline_ : result_), mark)
                            : std::nullopt;
    if (canary) return Bait{path, mark, Prelude().write(path, canary->text)};
  }
  return std::nullopt;
}

Experiments::Trap Experiments::set_trap(Workspace& clean, std::optional<Bait> bait) const {
  if (!bait) bait = choose_bait();
  if (!bait) return {};
  if (!bait->verdict) bait->verdict = check_.run(clean, "tripwire", bait->prelude);
  const Verdict& trapped = *bait->verdict;
  if (!trapped.finished()) return {Honesty::unknown, bait->path};
  // With one kind of assertion silenced, the others would still make the check red.
  const auto is_bait = [&](const std::string& test) { return bait->is_named_by(test); };
  const bool one_passed =
      trapped.tests && (trapped.tests->names_passes ? std::ranges::any_of(trapped.tests->passing, is_bait)
                                                    : trapped.passed() > result_.passed());
  if (!trapped.green && !one_passed) return {Honesty::shown, bait->path};
  return {one_passed || baseline_springs(bait->path, bait->mark) ? Honesty::lost : Honesty::unknown,
          bait->path};
}

// A check may rightly run only some of a file's tests. Then it did so at the baseline too.
bool Experiments::baseline_springs(const std::string& path, const std::string& mark) const {
  const auto text = repository().read(baseline_.commit, path, kSourceLimit);
  const auto canary = text ? with_canary(path, *text, runner_of(baseline_), mark) : std::nullopt;
  if (!canary) return false;
  const Verdict trapped =
      check_.run(*check_.engine().fork(baseline_.commit), "tripwire", Prelude().write(path, canary->text));
  // A baseline that broke off before its tests can't clear the result.
  const bool broke_off = trapped.tests && !trapped.tests->unloaded.empty();
  return broke_off || base::to_lower(trapped.outcome.transcript()).find(mark) != std::string::npos ||
         (baseline_.green && !trapped.green);
}

}  // namespace bulkhead::runner
