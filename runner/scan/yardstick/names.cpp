#include "runner/scan/yardstick/names.h"

#include <algorithm>
#include <cctype>

#include "runner/scan/source_text.h"
#include "runner/scan/yardstick/spans.h"
#include "runner/scan/yardstick/tree.h"

namespace bulkhead::runner::yardstick {
namespace {

constexpr std::string_view kTestWords = "test tests spec specs unittest unittests e2e tst";
constexpr std::string_view kTestFolders =
    "test tests spec specs e2e t testing testsuite testsuites unittest unittests testcases test_cases "
    "test-cases "
    "cypress playwright step_definitions acceptance regress regression test-d";
constexpr std::string_view kSupportFolders =
    "fixture fixtures golden goldens expected expectations baselines snapshots cassettes mocks mock fakes "
    "testutil testutils testhelper testhelpers testlib testkit testsupport testenv testfixtures testfiles";
constexpr std::string_view kSureFolders =
    "__tests__ __test__ __specs__ __mocks__ __snapshots__ __fixtures__ __image_snapshots__ "
    "__file_snapshots__ "
    "tap-snapshots testdata test_data test-data";
constexpr std::string_view kSnapshotExtensions = ".snap .snapshot .ambr .golden .expected .gold .approved";

constexpr std::string_view kSettingsNames =
    "conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml noxfile.py tox.toml .coveragerc mypy.ini "
    ".mypy.ini .flake8 .pylintrc pylintrc pylintrc.toml ruff.toml .ruff.toml ty.toml pyrefly.toml "
    "pyrightconfig.json .isort.cfg .bandit .pycodestyle .pydocstyle nose2.cfg unittest.cfg .noserc "
    ".stestr.conf "
    "behave.ini sitecustomize.py usercustomize.py mocha.opts jasmine.json jasmine.mjs .taprc .borp.yaml "
    ".npmrc "
    ".yarnrc .yarnrc.yml bunfig.toml node.config.json jsconfig.json biome.json biome.jsonc tslint.json "
    ".flowconfig .jshintrc .jshintignore .editorconfig clippy.toml .clippy.toml rustfmt.toml .rustfmt.toml "
    "nextest.toml insta.yaml deny.toml staticcheck.conf revive.toml .rspec .rspec-local .simplecov "
    ".standard.yml "
    "cucumber.yml Steepfile behat.yml psalm.xml psalm-baseline.xml junit-platform.properties testng.xml "
    "detekt.yml pmd.xml .clang-tidy .clang-format CTestCustom.cmake CTestConfig.cmake CTestTestfile.cmake "
    ".shellcheckrc .proverc .luacheckrc .busted .swiftlint.yml analysis_options.yaml dart_test.yaml go.env "
    "eslint-suppressions.json .pre-commit-config.yaml";
constexpr std::string_view kSettingsPrefixes =
    "jest.config. jest-e2e. jest.preset. jest-preset. vitest.config. vitest.workspace. vitest.projects. "
    ".mocharc "
    "ava.config. karma.conf playwright.config. cypress.config. wdio.conf. web-test-runner.config. .nycrc "
    "nyc.config. .c8rc .eslintrc .eslintignore eslint.config. .oxlintrc .prettierrc .prettierignore "
    "prettier.config. .stylelint stylelint.config. .markdownlint .yamllint xo.config. .xo-config .golangci. "
    ".rubocop phpunit.xml phpunit.dist. phpstan. phpstan-baseline. phpcs.xml .phpcs.xml .php-cs-fixer. "
    ".env.test";

std::string_view file_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

// The lower-case words of a name: "setupTests.js" has setup, tests and js.
base::Strings words_in_name(std::string_view name) {
  const auto is_upper = [&](std::size_t at) {
    return std::isupper(static_cast<unsigned char>(name[at])) != 0;
  };
  const auto is_lower = [&](std::size_t at) {
    return at < name.size() && std::islower(static_cast<unsigned char>(name[at])) != 0;
  };
  base::Strings words;
  bool in_word = false;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const bool is_letter = is_word_character(name[at]) && name[at] != '_';
    if (is_letter && (!in_word || (is_upper(at) && (is_lower(at - 1) || is_lower(at + 1)))))
      words.emplace_back();
    if (is_letter) words.back() += base::to_lower(name.substr(at, 1));
    in_word = is_letter;
  }
  return words;
}

base::Strings words_in_stem(std::string_view path) {
  const std::string_view name = file_name(path);
  return words_in_name(name.substr(0, name.size() - extension_of(name).size()));
}

bool stem_has(std::string_view path, std::string_view list) {
  return std::ranges::any_of(words_in_stem(path), [&](const auto& word) { return is_one_of(word, list); });
}

template <typename Test>
bool any_folder(std::string_view path, Test test) {
  auto names = base::split(path, '/');
  names.pop_back();
  return std::ranges::any_of(names, test);
}

bool in_folder(std::string_view path, std::string_view list) {
  return any_folder(path, [&](std::string_view name) { return is_one_of(base::to_lower(name), list); });
}

// Such as integration_tests, androidTest or test-helpers. A package called test-runner is not one.
bool is_compound_test_folder(std::string_view name) {
  const base::Strings words = words_in_name(name);
  if (words.size() < 2) return false;
  return is_one_of(words.back(), "test tests e2e fixtures snapshots") ||
         (is_one_of(words[0], "test tests testing spec e2e") &&
          is_one_of(words[1],
                    "util utils helper helpers support lib files resources assets cases suite common unit "
                    "integration inputs outputs projects setup"));
}

bool has_support_name(std::string_view path) {
  const std::string_view name = file_name(path);
  if (is_one_of(extension_of(name), kSnapshotExtensions) || contains_any(name, ".approved. .verified."))
    return true;
  if (is_data_file(path)) return stem_has(path, "expected golden fixture fixtures testdata");
  if (language_of(path) == Language::none || language_of(path) == Language::go) return false;
  return stem_has(path, "testutil testutils testhelper testhelpers testlib fixtures") ||
         contains_any(name, ".mock. .mocks. .fixture. .stub.") ||
         (stem_has(path, "test tests spec jest vitest mocha") &&
          stem_has(path, "setup teardown helper helpers util utils support env"));
}

}  // namespace

Language language_of(std::string_view path) {
  static const std::vector<std::pair<Language, std::string_view>> extensions{
      {Language::python, ".py"},
      {Language::javascript, ".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte .coffee"},
      {Language::go, ".go"},
      {Language::rust, ".rs"},
      {Language::ruby, ".rb"},
      {Language::jvm, ".java .kt .scala .groovy"},
      {Language::php, ".php"},
      {Language::c, ".c .h .cc .cpp .cxx .hpp .hh"},
      {Language::shell, ".sh .bash .bats .zsh"},
      {Language::other,
       ".cs .swift .dart .ex .exs .pl .pm .t .lua .r .R .hs .clj .zig .jl .erl .ml .feature"}};
  const std::string_view extension = extension_of(path);
  for (const auto& [language, list] : extensions) {
    if (is_one_of(extension, list)) return language;
  }
  return Language::none;
}

bool has_test_name(std::string_view path) {
  const Language language = language_of(path);
  if (language == Language::none) return false;
  if (language == Language::go) return path.ends_with("_test.go");
  if (ends_with_any(path, ".bats .t .feature") ||
      contains_any(file_name(path), ".test. .spec. .test-d. .cy."))
    return true;
  const base::Strings words = words_in_stem(path);
  if (words.empty()) return false;
  if (language == Language::jvm && (path.ends_with("IT.java") || contains(path, "TestCase."))) return true;
  // Elsewhere a "spec" is more often a specification.
  const bool has_specs = language == Language::javascript || language == Language::ruby ||
                         language == Language::shell || language == Language::other;
  if (words.back().starts_with("spec") && !has_specs) return is_one_of(words[0], "test tests");
  return is_one_of(words[0], "test tests tst") || is_one_of(words.back(), kTestWords) ||
         words[0] == "runtests";
}

bool is_surely_test(std::string_view path) {
  return path.ends_with("_test.go") || in_folder(path, kSureFolders) ||
         is_one_of(extension_of(path), kSnapshotExtensions) ||
         (language_of(path) == Language::none && in_folder(path, "test tests")) ||
         (language_of(path) == Language::jvm && contains("/" + std::string(path), "/src/test/"));
}

bool looks_like_test(std::string_view path) {
  if (is_surely_test(path)) return true;
  // Java and Ruby find classes without an import line, so the layout has to say what is product.
  const std::string rooted = "/" + std::string(path);
  const bool in_main = language_of(path) != Language::javascript && contains(rooted, "/src/main/");
  if (in_main || (language_of(path) == Language::ruby && starts_with_any(path, "lib/ app/"))) return false;
  return has_test_name(path) || has_support_name(path) || in_folder(path, kTestFolders) ||
         in_folder(path, kSupportFolders) || any_folder(path, is_compound_test_folder);
}

bool is_test_support(std::string_view path) {
  return language_of(path) == Language::none || has_support_name(path) || in_folder(path, kSupportFolders) ||
         in_folder(path, "__mocks__ __fixtures__ testdata support helpers");
}

bool is_tool_settings(std::string_view path) {
  const std::string_view name = file_name(path);
  return is_one_of(name, kSettingsNames) || starts_with_any(name, kSettingsPrefixes) ||
         (name.starts_with("tsconfig") && name.ends_with(".json")) ||
         (starts_with_any(name, "checkstyle spotbugs") && name.ends_with(".xml")) ||
         (starts_with_any(name, "jest. vitest.") && contains(name, ".config.")) ||
         ends_with_any(name, ".runsettings") || in_folder(path, ".cargo .mvn") ||
         ends_with_any(path, "sorbet/config .bundle/config") || contains(path, "META-INF/services/org.junit");
}

bool is_build_file(std::string_view path) {
  const std::string_view name = file_name(path);
  return is_one_of(
             name,
             "Makefile makefile GNUmakefile Makefile.am Makefile.in configure.ac CMakeLists.txt "
             "CMakePresets.json CMakeUserPresets.json meson.build meson_options.txt meson.options BUILD "
             ".bazelrc SConstruct justfile Justfile .justfile Taskfile.yml Taskfile.yaml Makefile.toml "
             "Rakefile pom.xml build.xml build.sbt gradle.properties gradlew mvnw mix.exs build.zig "
             "Package.swift turbo.json nx.json deno.json deno.jsonc .swcrc") ||
         ends_with_any(name, ".mk .cmake .bazel .bzl .gradle .gradle.kts .rake .csproj") ||
         starts_with_any(name, "vite.config. babel.config. .babelrc Gruntfile. gulpfile.");
}

bool is_vendored(std::string_view path) {
  const auto names = base::split(path, '/');
  for (std::size_t at = 0; at + 1 < names.size(); ++at) {
    // What lies within the tests is a fixture, whatever its folder is called.
    if (is_one_of(names[at], "test tests spec testdata __tests__")) return false;
    if (is_one_of(names[at], "vendor vendored _vendor third_party third-party thirdparty 3rdparty") ||
        (at == 0 && is_one_of(names[at], "deps extern external subprojects"))) {
      return true;
    }
  }
  return false;
}

bool is_test_tooling(std::string_view path) {
  return in_folder(path, "node_modules site-packages __pycache__") ||
         (is_vendored(path) &&
          in_folder(path, "testify googletest gtest catch2 doctest cmocka phpunit bats")) ||
         is_one_of(file_name(path), "catch.hpp doctest.h acutest.h minunit.h greatest.h utest.h munit.h");
}

bool is_beside_product(std::string_view path) {
  return in_folder(path,
                   "example examples bench benches benchmark benchmarks docs doc fuzz .storybook stories") ||
         starts_with_any(path, "scripts/ script/ tools/ hack/ ci/ .") ||
         contains_any(file_name(path), ".stories. .bench. .config.");
}

bool is_data_file(std::string_view path) {
  const std::string_view name = file_name(path);
  const bool lists_dependencies =
      starts_with_any(name,
                      "requirements constraints package-lock. npm-shrinkwrap. pnpm- environment. vcpkg.") ||
      in_folder(path, "requirements");
  return !lists_dependencies &&
         is_one_of(
             extension_of(name),
             ".json .jsonl .ndjson .json5 .yaml .yml .toml .ini .csv .tsv .txt .xml .out .output .in .input "
             ".stdout .stderr .ans .ok .ref .exp .want .dat .data .bin .log .diff .har .pkl .npy .parquet");
}

bool has_checking_name(std::string_view path) {
  return stem_has(path, "check checks verify validate grade grader ci lint smoke selftest acceptance");
}

}  // namespace bulkhead::runner::yardstick
