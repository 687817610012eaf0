#include "policy/path_guard.h"

#include <algorithm>
#include <array>
#include <set>

#include "policy/glob.h"

namespace bulkhead::policy {
namespace {

struct PathPattern {
  std::string_view glob;
  bool anchored = false;
  bool folders_only = false;

  explicit PathPattern(std::string_view text) : glob(text), folders_only(text.ends_with('/')) {
    if (folders_only) glob.remove_suffix(1);
    anchored = glob.find('/') != std::string_view::npos;
    if (glob.starts_with("./")) glob.remove_prefix(1);
    if (glob.starts_with('/')) glob.remove_prefix(1);
  }

  bool names(std::string_view path) const {
    return glob_matches(glob, anchored ? path : path.substr(path.rfind('/') + 1));
  }

  bool covers(std::string_view path, bool is_folder) const {
    for (auto end = path.find('/'); end != std::string_view::npos; end = path.find('/', end + 1)) {
      if (names(path.substr(0, end))) return true;
    }
    return (is_folder || !folders_only) && names(path);
  }

  // Errs towards yes.
  bool may_reach_into(const std::string& folder) const {
    const std::string_view fixed = glob.substr(0, glob.find_first_of("*?[\\"));
    return !anchored || fixed.starts_with(folder + "/") || (folder + "/").starts_with(fixed);
  }
};

bool covered(const base::Strings& patterns, std::string_view path, bool is_folder = false) {
  return std::ranges::any_of(patterns,
                             [&](const auto& text) { return PathPattern(text).covers(path, is_folder); });
}

bool reached(const base::Strings& patterns, const std::string& folder) {
  return covered(patterns, folder, true) || std::ranges::any_of(patterns, [&](const auto& text) {
           return PathPattern(text).may_reach_into(folder);
         });
}

}  // namespace

base::Strings BlockedPaths::test_patterns() {
  return {"test/",    "tests/",   "__tests__/", "conftest.py", "test_*.py",  "*_test.*",
          "*.test.*", "*.spec.*", "*_spec.rb",  "*Test.java",  "*Tests.java"};
}

base::Strings BlockedPaths::guarded_by_request() {
  base::Strings patterns = test_patterns();
  patterns.insert(patterns.end(), {"/infra/", ".env"});
  return patterns;
}

bool BlockedPaths::blocks(std::string_view file) const {
  if (!covered(blocked, file) || covered(unblocked, file)) return false;
  return !covered(file_unblocked, file) || covered(operators, file);
}

bool BlockedPaths::forbids(std::string_view file, bool added) const {
  if (!blocks(file)) return false;
  return !added ||
         !(covered(allow_new, file) || (covered(file_allow_new, file) && !covered(operators, file)));
}

bool BlockedPaths::accepts(std::string_view file, bool runs_on_host) const {
  return covered(unblocked, file) || (!runs_on_host && covered(file_unblocked, file));
}

bool BlockedPaths::is_loop_file(std::string_view file) const {
  return covered(loop_file, file);
}

base::Strings BlockedPaths::sealed_folders(const base::Strings& files) const {
  std::set<std::string_view> folders;
  for (const std::string_view file : files) {
    for (auto end = file.rfind('/'); end != std::string_view::npos; end = file.rfind('/', end - 1)) {
      if (end == 0 || !folders.insert(file.substr(0, end)).second) break;
    }
  }
  const auto sealable = [&](std::string_view folder) {
    const auto excepts = [&](const base::Strings* patterns) {
      return reached(*patterns, std::string(folder));
    };
    return covered(blocked, folder, true) &&
           std::ranges::none_of(std::array{&unblocked, &allow_new, &file_unblocked, &file_allow_new},
                                excepts);
  };
  base::Strings sealed;
  for (const std::string_view folder : folders) {
    const auto slash = folder.rfind('/');
    if (sealable(folder) && (slash == std::string_view::npos || !sealable(folder.substr(0, slash)))) {
      sealed.emplace_back(folder);
    }
  }
  return sealed;
}

bool is_manifest(std::string_view file) {
  static const base::Strings manifests{"package.json",
                                       "package-lock.json",
                                       "npm-shrinkwrap.json",
                                       "pnpm-*.yaml",
                                       "*.lock",
                                       "bun.lockb",
                                       "requirements*.txt",
                                       "requirements*.in",
                                       "requirements/",
                                       "constraints*.txt",
                                       "pyproject.toml",
                                       "setup.py",
                                       "setup.cfg",
                                       "Pipfile",
                                       "environment.y*ml",
                                       "Cargo.toml",
                                       "go.mod",
                                       "go.sum",
                                       "go.work",
                                       "pom.xml",
                                       "*.gradle",
                                       "*.gradle.kts",
                                       "libs.versions.toml",
                                       "Gemfile",
                                       "*.gemspec",
                                       "composer.json",
                                       "mix.exs",
                                       "*.csproj",
                                       "vcpkg.json",
                                       "conanfile.*"};
  return covered(manifests, file);
}

bool is_lockfile(std::string_view file) {
  static const base::Strings lockfiles{
      "*.lock", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml",     "bun.lockb",
      "go.sum", "go.work.sum",       "*.lockfile",          "packages.lock.json", "pylock*.toml"};
  return covered(lockfiles, file.substr(file.rfind('/') + 1));
}

bool steers_the_check(std::string_view file) {
  static const base::Strings build_files{
      "Makefile",         "makefile",    "GNUmakefile",    "*.mk",
      "CMakeLists.txt",   "*.cmake",     "meson.build",    "BUILD",
      "*.bazel",          "build.rs",    "justfile",       "Rakefile",
      "pytest.ini",       "tox.ini",     "noxfile.py",     "conftest.py",
      "sitecustomize.py", ".coveragerc", "jest.config.*",  "vitest.config.*",
      "vite.config.*",    ".mocharc*",   "babel.config.*", "tsconfig*.json",
      ".npmrc",           ".cargo/",     ".mvn/",          ".github/",
      ".gitlab-ci.yml",   ".ci/"};
  return is_manifest(file) || covered(build_files, file);
}

}  // namespace bulkhead::policy
