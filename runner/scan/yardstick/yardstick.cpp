#include "runner/scan/yardstick/yardstick.h"

#include <algorithm>

#include "runner/scan/imports.h"
#include "runner/scan/source_text.h"
#include "runner/scan/yardstick/inline_tests.h"
#include "runner/scan/yardstick/manifests.h"
#include "runner/scan/yardstick/roles.h"
#include "runner/scan/yardstick/test_finder.h"

namespace bulkhead::runner {
namespace yardstick {

// Two commits and a check, and what each changed path holds in the experiments.
struct Comparison {
  Comparison(Snapshot old_files, Snapshot new_files, CheckFacts facts)
      : baseline(std::move(old_files)),
        result(std::move(new_files)),
        check(std::move(facts)),
        reach(follow_check(baseline, check)),
        reported(reported_files(baseline, check)),
        finder(baseline, check, reach, reported) {}

  void judge(const base::Strings& changed) {
    Identities reported_in_either = reported_files(result, check);
    reported_in_either.insert(reported.begin(), reported.end());
    Roles roles(baseline, result, reach, reported_in_either, changed);
    for (const auto& path : changed) {
      if (!result.has(path) && may_have_inline_tests(path))
        removed_by_test.emplace(first_test_in(baseline, path), path);
    }
    removed_by_test.erase("");
    for (const auto& path : changed) {
      ChangedFile file{.path = path, .role = roles.of(path)};
      const bool is_mixed = is_mixed_manifest(path) && !is_vendored(path) && !is_test_tooling(path);
      // A manifest among a test's fixtures is one of them, but that of a package of tests lists dependencies.
      if (is_mixed && (file.role != FileRole::test || path.ends_with("Cargo.toml"))) {
        split_manifest(file);
      } else if (file.role != FileRole::product) {
        restore_whole(file);
      } else {
        if (baseline.has(path)) file.old_product.source = Version::Source::baseline;
        if (may_have_inline_tests(path)) split_source(file, reported_in_either.contains(path));
      }
      changes.push_back(std::move(file));
    }
  }

  void restore_whole(ChangedFile& file) const {
    file.old_yardstick.source = Version::Source::baseline;
    const auto before = baseline.read(file.path);
    const auto after = result.read(file.path);
    if (!after) return;
    file.lines = changed_lines(before.value_or(""), *after);
    if (file.role != FileRole::test || is_test_support(file.path)) return;
    const bool holds_tests = has_test_name(file.path) || !declared_tests(file.path, *after).empty();
    file.only_adds_tests =
        holds_tests && (before ? keeps_all_lines(*before, *after) : !baseline.has(file.path));
  }

  void split_manifest(ChangedFile& file) const {
    const auto before = baseline.read(file.path);
    const auto after = result.read(file.path);
    file.role = FileRole::product;
    if (baseline.has(file.path)) file.old_product.source = Version::Source::baseline;
    // A link or a huge file can't be read, and may hold anything.
    const bool unreadable = (result.has(file.path) && !after) || (baseline.has(file.path) && !before);
    auto restored = with_steering_of(file.path, after.value_or(""), before.value_or(""));
    if (!restored && !unreadable) return;
    file.role = file.path.ends_with("composer.json") ? FileRole::build : FileRole::settings;
    if (unreadable || !after || (!before && restored->empty())) {
      file.old_yardstick.source = Version::Source::baseline;
      file.old_product.source = Version::Source::result;
      return;
    }
    file.old_yardstick = {Version::Source::text, std::move(*restored)};
    if (!before) return;
    file.old_product = {Version::Source::text,
                        with_steering_of(file.path, *before, *after).value_or(*before)};
    file.lines = changed_lines(*before, *after);
  }

  static bool may_have_inline_tests(const std::string& path) {
    const Language language = language_of(path);
    return !is_vendored(path) &&
           (language == Language::rust || language == Language::javascript || language == Language::python);
  }

  static std::string first_test_in(const Tree& tree, const std::string& path) {
    const auto tests = declared_tests(path, tree.text(path));
    return tests.empty() ? "" : tests[0].title;
  }

  // A file that was renamed takes its inline tests along, so they are restored under its new name.
  std::string former_path(const std::string& path, const std::string& text) const {
    if (baseline.has(path) || removed_by_test.empty()) return path;
    for (const auto& test : declared_tests(path, text)) {
      if (const auto removed = removed_by_test.find(test.title); removed != removed_by_test.end())
        return removed->second;
    }
    return path;
  }

  void split_source(ChangedFile& file, bool is_reported) const {
    const std::string& path = file.path;
    if (language_of(path) == Language::python && !is_reported && !runs_doctests()) return;
    const auto after = result.read(path);
    const std::string before = baseline.text(after ? former_path(path, *after) : path);
    const std::string old_tests = tests_in(outline_of(path, before));
    if (!after) {
      // Tests can't be put back into a link or a huge file.
      if (result.has(path) && !old_tests.empty()) file.old_yardstick.source = Version::Source::baseline;
      return;
    }
    const std::string new_tests = tests_in(outline_of(path, *after));
    if (old_tests == new_tests) return;
    file.old_yardstick = {Version::Source::text, with_tests_of(path, *after, before)};
    if (baseline.has(path)) file.old_product = {Version::Source::text, with_tests_of(path, before, *after)};
    file.only_adds_tests = keeps_all_lines(old_tests, new_tests);
    file.lines = changed_lines(file.old_yardstick.text, *after);
  }

  // Rust builds only the modules that another names.
  bool is_unlinked(const std::string& path) const {
    if (language_of(path) != Language::rust) return false;
    const std::string declaration = "mod " + last_name(module_of(path)) + ";";
    const auto declares = [&](const Tree& tree) {
      return std::ranges::any_of(changes, [&](const ChangedFile& file) {
        return language_of(file.path) == Language::rust &&
               contains(code_of(file.path, tree.text(file.path)), declaration);
      });
    };
    return declares(baseline) && !declares(result);
  }

  bool runs_doctests() const {
    return reach.mentions_doctests || std::ranges::any_of(check.tests, [](const auto& name) {
             return contains_any(name, "doctest Doctest");
           });
  }

  Tree baseline;
  Tree result;
  CheckFacts check;
  CheckReach reach;
  Identities reported;
  TestFinder finder;
  std::map<std::string, std::string>
      removed_by_test;  // files that are gone, by the title of their first test
  std::vector<ChangedFile> changes;
};

}  // namespace yardstick

struct Yardstick::State : yardstick::Comparison {
  using Comparison::Comparison;
};

// NOLINTNEXTLINE(performance-unnecessary-value-param): callers hand all four over
Yardstick::Yardstick(Snapshot baseline, Snapshot result, CheckFacts check, base::Strings changed)
    : state_(std::make_unique<State>(std::move(baseline), std::move(result), std::move(check))) {
  state_->judge(changed);
}

Yardstick::~Yardstick() = default;

const std::vector<ChangedFile>& Yardstick::changes() const {
  return state_->changes;
}

std::optional<TestSource> Yardstick::find_test(const std::string& name) const {
  return state_->finder.find(name);
}

base::Strings Yardstick::test_files() const {
  return state_->finder.test_files();
}

bool Yardstick::runs_every_script() const {
  const base::Strings now = follow_check(state_->result, state_->check).test_scripts;
  return std::ranges::all_of(state_->reach.test_scripts,
                             [&](const std::string& script) { return std::ranges::count(now, script) > 0; });
}

base::Strings Yardstick::unseen_files(std::string_view printed, const Identities& passing) const {
  return state_->finder.unseen_files(passing, [&](const std::string& path) {
    const std::string& start = state_->check.subdir;
    const std::string_view as_printed = std::string_view(path).substr(
        !start.empty() && yardstick::is_within(path, start) ? start.size() + 1 : 0);
    return printed.find(as_printed) != std::string_view::npos || state_->is_unlinked(path);
  });
}

}  // namespace bulkhead::runner
