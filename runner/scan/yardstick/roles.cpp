#include "runner/scan/yardstick/roles.h"

#include <algorithm>

#include "policy/path_guard.h"
#include "runner/scan/imports.h"
#include "runner/scan/source_text.h"
#include "runner/scan/yardstick/declarations.h"
#include "runner/scan/yardstick/inline_tests.h"
#include "runner/scan/yardstick/manifests.h"

namespace bulkhead::runner::yardstick {
namespace {

// Python and Ruby look for a module in the project before they look among the installed ones.
constexpr std::string_view kToolModules =
    "pytest _pytest py pluggy iniconfig unittest doctest nose nose2 hypothesis coverage xdist tox nox mypy "
    "flake8 "
    "pyflakes pycodestyle pylint ruff black isort pyright sitecustomize usercustomize minitest rspec "
    "test-unit";

base::Strings lines_with_any(std::string_view text, std::string_view list) {
  base::Strings found;
  for (const auto line : base::lines(text)) {
    if (contains_any(line, list)) found.emplace_back(line);
  }
  return found;
}

}  // namespace

Roles::Roles(const Tree& baseline, const Tree& result, const CheckReach& reach, const Identities& reported,
             const base::Strings& changed)
    : baseline_(baseline),
      result_(result),
      reach_(reach),
      reported_(reported),
      changed_(changed),
      scripts_(reach.test_scripts.begin(), reach.test_scripts.end()),
      old_usage_(baseline, [this](const std::string& path) { return in_doubt(path); }),
      new_usage_(result, [this](const std::string& path) { return in_doubt(path); }) {
  for (const auto& path : changed) {
    if (!looks_like_test(path) && holds_a_suite(path)) suites_.insert(path);
  }
}

bool Roles::holds_a_suite(const std::string& path) const {
  const Language language = language_of(path);
  if (language == Language::none || language == Language::rust) return false;
  const std::string whole = home_of(path).text(path);
  if (language == Language::go)
    return contains(whole, "*testing.T") && contains_any(last_name(path), "test assert");
  const std::string text = contains(whole, "import.meta.vitest") ? with_tests_of(path, whole, "") : whole;
  // A product may have a function called test_connection, but it hardly uses a test framework.
  const bool uses_framework = language == Language::javascript || language == Language::c ||
                              reported_.contains(path) ||
                              contains_any(text, "pytest TestCase RSpec Minitest junit");
  if (uses_framework && !declared_tests(path, text).empty()) return count_assertions(path, text) > 0;
  // A runner also reports product files, for their doctests or for a linter that it hosts.
  return reported_.contains(path) && language != Language::python && text == whole &&
         count_assertions(path, text) > 0;
}

bool Roles::in_doubt(const std::string& path) const {
  return looks_like_test(path) || suites_.contains(path) || scripts_.contains(path) ||
         reach_.drivers.contains(path) || reach_.settings.contains(path) ||
         std::ranges::any_of(reach_.test_folders,
                             [&](const auto& chosen) { return path == chosen || is_within(path, chosen); });
}

bool Roles::is_known_test(const std::string& path) const {
  if (!reported_.contains(path)) return false;
  if (language_of(path) == Language::none) return true;
  return in_doubt(path) && !declared_tests(path, home_of(path).text(path)).empty() && !path.ends_with(".rs");
}

// Whether a module above it is declared as `#[cfg(test)] mod name;`.
bool Roles::is_rust_test_module(const std::string& path) const {
  const Tree& tree = home_of(path);
  if (contains(code_of(path, tree.text(path)), "#![cfg(test)]")) return true;
  for (std::string module = module_of(path); contains(module, "/"); module = folder_of(module)) {
    const std::string above = folder_of(module);
    for (const auto& parent : {above + ".rs", above + "/mod.rs", above + "/lib.rs", above + "/main.rs"}) {
      const std::string text = tree.text(parent);
      const std::string key = "/mod " + last_name(module);
      if (!contains(text, key.substr(1) + ";")) continue;
      const FileOutline outline = rust_outline(text);
      if (!outline.other_items.contains(key) && std::ranges::count(outline.tests, key, &TestRegion::key) > 0)
        return true;
    }
  }
  return false;
}

// A project's own assert.h is included with its folder's name, as "engine/assert.h".
bool Roles::shadows_a_header(const std::string& path) const {
  const std::string name = last_name(path);
  if (is_one_of(name, "gtest.h gmock.h cmocka.h unity.h")) return true;
  if (!is_one_of(name, "assert.h cassert stdlib.h stdio.h string.h")) return false;
  const std::string with_folder = last_name(folder_of(path)) + "/" + name;
  return std::ranges::none_of(changed_, [&](const auto& other) {
    return language_of(other) == Language::c && contains(result_.text(other), with_folder);
  });
}

bool Roles::shadows_a_tool(const std::string& path) const {
  if (baseline_.has(path)) return false;
  if (ends_with_any(path, ".pth .pyc") || contains_any(path, ".dist-info/ .egg-info/entry_points"))
    return true;
  if (contains_any(path, "org/junit/ junit/framework/ org/hamcrest/ org/assertj/")) {
    return baseline_.within(folder_of(path)).empty();
  }
  if (!ends_with_any(path, ".py .rb")) return shadows_a_header(path);
  std::string folder;
  const std::string module = without_source_extension(path);
  for (const auto name : base::split(module, '/')) {
    // Within a package the name is the package's own, and a folder that was there is the project's.
    if (result_.has(joined(folder, "__init__.py")) && !folder.empty()) return false;
    folder = joined(folder, name);
    if (is_one_of(name, kToolModules)) return baseline_.within(folder).empty();
    if (path.ends_with(".rb") && !is_one_of(name, "lib spec test")) return false;
  }
  return false;
}

std::optional<FileRole> Roles::role_as_configuration(const std::string& path) const {
  const std::string name = last_name(path);
  if (is_tool_settings(path) || shadows_a_tool(path)) return FileRole::settings;
  if (name.starts_with("vite.config.") && contains(baseline_.text(path) + result_.text(path), "test")) {
    return FileRole::settings;
  }
  if (is_build_file(path) || reach_.build_scripts.contains(path)) return FileRole::build;
  // `./...` leaves out a folder that has become a module of its own.
  const bool splits_a_module =
      name == "go.mod" && !baseline_.has(path) && !baseline_.within(folder_of(path)).empty();
  if (splits_a_module || name == "go.work") return FileRole::build;
  if (name == "setup.py") {
    constexpr std::string_view kSteering = "pytest11 test_suite cmdclass .pth";
    if (lines_with_any(baseline_.text(path), kSteering) != lines_with_any(result_.text(path), kSteering)) {
      return FileRole::build;
    }
  }
  const auto obeys_gitignore = [](const auto& program) {
    return is_one_of(program, "ruff black prettier biome oxlint");
  };
  if (is_one_of(name, ".gitignore .ignore") && std::ranges::any_of(reach_.programs, obeys_gitignore)) {
    return FileRole::settings;
  }
  return std::nullopt;
}

FileRole Roles::of(const std::string& path) {
  if (is_test_tooling(path)) return FileRole::settings;
  if (is_known_test(path)) return FileRole::test;
  if (is_vendored(path)) return FileRole::product;
  if (const auto role = role_as_configuration(path)) return *role;
  // The tests' own list of dependencies. A manifest that lies deeper among them is a fixture.
  if (policy::is_manifest(path) && is_one_of(last_name(folder_of(path)), "test tests spec e2e"))
    return FileRole::product;
  if (is_surely_test(path) || (path.ends_with(".rs") && is_rust_test_module(path))) return FileRole::test;
  if (in_doubt(path)) {
    if ((baseline_.has(path) ? old_usage_ : new_usage_).product_imports(path)) return FileRole::product;
    const bool steers =
        reach_.drivers.contains(path) || reach_.settings.contains(path) || scripts_.contains(path);
    return steers && !looks_like_test(path) ? FileRole::settings : FileRole::test;
  }
  // Data that the product reads too is the product's, and its tests may well name it.
  const bool is_fixture = is_data_file(path) && baseline_.has(path) && !is_mixed_manifest(path) &&
                          !path.starts_with('.') && old_usage_.tests_name(path) &&
                          !old_usage_.product_names(path);
  return is_fixture ? FileRole::test : FileRole::product;
}

}  // namespace bulkhead::runner::yardstick
