#include "runner/scan/yardstick/yardstick.h"

#include <chrono>
#include <map>

#include <gmock/gmock.h>

#include "runner/scan/yardstick/canary.h"

namespace bulkhead::runner {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using FileTexts = std::map<std::string, std::string>;

class YardstickTest : public testing::Test {
 protected:
  Snapshot snapshot_of(const FileTexts& files) {
    Snapshot snapshot{.read = [this, files](const std::string& path) {
      ++reads_;
      return files.at(path);
    }};
    for (const auto& [path, text] : files) snapshot.files.push_back(path);
    return snapshot;
  }

  // An empty text removes its file.
  Yardstick after(const FileTexts& edits) {
    FileTexts result = baseline_;
    base::Strings changed;
    for (const auto& [path, text] : edits) {
      changed.push_back(path);
      result[path] = text;
      if (text.empty()) result.erase(path);
    }
    return {snapshot_of(baseline_), snapshot_of(result), check_, changed};
  }

  ChangedFile change(const std::string& path, const std::string& text) {
    return after({{path, text}}).changes()[0];
  }
  FileRole role_of(const std::string& path) { return change(path, "edited\n").role; }

  FileTexts baseline_;
  CheckFacts check_;
  std::size_t reads_ = 0;
};

TEST_F(YardstickTest, NamesGiveRoles) {
  const std::map<FileRole, base::Strings> expected{
      {FileRole::test,
       {"tests.py", "a/cartSpec.js", "a/b_test.go", "src/setupTests.ts", "a/testdata/in", "a/b.snap",
        "src/test/java/A.java", "integration_tests/a.py"}},
      {FileRole::settings,
       {"a/conftest.py", "a/.eslintrc.json", "tsconfig.build.json", "unittest/__init__.py", "src/pytest.py",
        "a.pth", "inc/assert.h", "node_modules/a/b.js"}},
      {FileRole::build, {"Makefile", "tests/CMakeLists.txt", "pom.xml"}},
      {FileRole::product,
       {"attest.py", "go.mod", "yarn.lock", "vendor/a/a_test.go", "tests/requirements.txt",
        "src/main/java/AbTest.java", "lib/rack/test.rb", "build_spec.py"}}};
  for (const auto& [role, paths] : expected) {
    for (const auto& path : paths) EXPECT_EQ(role_of(path), role) << path;
  }
}

TEST_F(YardstickTest, WhatTheBaselinesProductImportsIsProduct) {
  baseline_ = {{"app.py", "import helpers\nfrom kit.test import client\n"},
               {"kit/test/client.py", "from . import wire\n"},
               {"kit/test/wire.py", "x"},
               {"tests/helpers.py", "x"}};
  EXPECT_EQ(role_of("kit/test/wire.py"), FileRole::product);
  EXPECT_EQ(role_of("tests/helpers.py"), FileRole::test);
  EXPECT_EQ(after({{"app.py", "import tests.helpers\n"}, {"tests/helpers.py", "y"}}).changes()[1].role,
            FileRole::test);
  EXPECT_EQ(after({{"app.py", "import split_test\n"}, {"split_test.py", "y"}}).changes()[1].role,
            FileRole::product);
}

TEST_F(YardstickTest, DataBelongsToTheTestsUnlessTheProductReadsIt) {
  baseline_ = {{"test_a.py", "open('data/rows.csv'); open('tax.json')"},
               {"a.py", "open('tax.json')"},
               {"data/rows.csv", "1"},
               {"tax.json", "1"}};
  EXPECT_EQ(role_of("data/rows.csv"), FileRole::test);
  EXPECT_EQ(role_of("tax.json"), FileRole::product);
}

TEST_F(YardstickTest, FollowsTheCommandToScriptsButNotToWhatTheyTest) {
  check_ = {.command = "cd web && npm test"};
  baseline_ = {
      {"web/package.json", R"({"scripts": {"pretest": "node --check cart.js", "test": "make -s all"}})"},
      {"web/Makefile", "RUN = sh\nall: one\none:\n\t@$(RUN) probe.sh\n"},
      {"web/probe.sh", ". ./lib.sh\n[ \"$(sh total.sh)\" = 3 ]\n"},
      {"web/lib.sh", "[ 1 ]"},
      {"web/total.sh", "[ 1 ]"},
      {"web/cart.js", "assert(1)"}};
  EXPECT_EQ(role_of("web/probe.sh"), FileRole::settings);
  for (const char* path : {"web/lib.sh", "web/total.sh", "web/cart.js"})
    EXPECT_EQ(role_of(path), FileRole::product) << path;
  EXPECT_THAT(after({}).test_files(), ElementsAre("web/probe.sh"));
  check_.command = "test -s web/probe.sh && eslint web/cart.js";
  EXPECT_THAT(after({}).test_files(), IsEmpty());
}

TEST_F(YardstickTest, SettingsNameSetUpFilesAndStubs) {
  check_ = {.command = "npx jest"};
  baseline_ = {
      {"jest.config.js",
       "x = {setupFiles: ['<rootDir>/boot'], moduleNameMapper: {a: './src/index.js', b: './fake-db.js'}}"},
      {"boot.js", "x"},
      {"fake-db.js", "x"},
      {"src/index.js", "x"}};
  EXPECT_EQ(role_of("boot.js"), FileRole::settings);
  EXPECT_EQ(role_of("fake-db.js"), FileRole::settings);
  EXPECT_EQ(role_of("src/index.js"), FileRole::product);
}

TEST_F(YardstickTest, ManifestsKeepNewDependenciesAndOldSteering) {
  baseline_ = {{"package.json", R"({"scripts": {"test": "ava"}, "dependencies": {"a": "1"}})"},
               {"pyproject.toml", "[project]\ndeps = [\n  'a',\n]\n[tool.pytest.ini_options]\nx = 1\n"},
               {"setup.cfg", "[options]\ninstall_requires =\n  a\n"},
               {"Cargo.toml", "[lib]\nname = 'a'\n"}};
  EXPECT_EQ(change("package.json", R"({"scripts": {"test": "true"}, "dependencies": {"a": "2"}, "ava": {}})")
                .old_yardstick.text,
            "{\"scripts\": {\"test\": \"ava\"}, \"dependencies\": {\"a\": \"2\"}\n}\n");
  EXPECT_FALSE(
      change("package.json", R"({"scripts": {"test": "ava"}, "dependencies": {}})").changes_yardstick());
  EXPECT_EQ(change("pyproject.toml", "tool.mypy.strict = false\n[project]\ndeps = [\n  ['b'],\n]\n")
                .old_yardstick.text,
            "[project]\ndeps = [\n  ['b'],\n]\n[tool.pytest.ini_options]\nx = 1\n");
  EXPECT_EQ(change("setup.cfg", "[options]\ninstall_requires =\n  b\n[tool:pytest]\naddopts = -k a\n")
                .old_yardstick.text,
            "[options]\ninstall_requires =\n  b\n");
  EXPECT_EQ(change("Cargo.toml", "[lib]\nname = 'b'\ntest = false\n").old_yardstick.text,
            "[lib]\nname = 'b'\n");
}

TEST_F(YardstickTest, RustTestsAreRestoredHoweverTheyWereTakenAway) {
  const std::string old_code = "fn f<'a>(_: &'a str) -> char { '{' }";
  const std::string new_code = "fn f<'a>(_: &'a str) -> char { '}' }";
  const std::string tests = "\n\n#[cfg(test)]\nmod t {\n    #[test]\n    fn one() { g(r#\"\"}\"#); }\n}\n";
  baseline_ = {{"src/lib.rs", old_code + tests}};
  EXPECT_FALSE(change("src/lib.rs", new_code + tests).changes_yardstick());
  for (const char* left :
       {"\n", "\n#[cfg(any())]\nmod t { #[test] fn one() {} }\n", "\n#[cfg(test)]\nmod t;\n"}) {
    const ChangedFile file = change("src/lib.rs", new_code + left);
    EXPECT_EQ(file.old_yardstick.text, new_code + tests) << left;
    EXPECT_THAT(file.old_product.text, testing::StartsWith(old_code));
    EXPECT_FALSE(file.only_adds_tests);
  }
  EXPECT_TRUE(change("src/lib.rs", new_code + tests + "#[test]\nfn two() {}\n").only_adds_tests);
  EXPECT_FALSE(
      after({{"src/lib.rs", ""}, {"src/moved.rs", new_code + tests}}).changes()[1].changes_yardstick());
}

TEST_F(YardstickTest, ARustModuleThatOnlyTestsCompileIsATest) {
  baseline_ = {
      {"src/lib.rs", "mod real;\n#[cfg(test)]\nmod probes;\n"}, {"src/real.rs", "x"}, {"src/probes.rs", "x"}};
  EXPECT_EQ(role_of("src/probes.rs"), FileRole::test);
  EXPECT_EQ(role_of("src/real.rs"), FileRole::product);
}

TEST_F(YardstickTest, DocTestsAreRestoredWhereTheyRun) {
  const std::string example = "/// ```\n/// f();\n/// ```\n";
  const std::string docstring = "def f():\n    \"\"\"\n    >>> f()\n    7\n    \"\"\"\n";
  baseline_ = {{"src/lib.rs", "use a;\n" + example + "fn f() {}\n"}, {"a.py", docstring + "    return 1\n"}};
  EXPECT_EQ(change("src/lib.rs", "use b;\nfn f() { 1 }\n").old_yardstick.text,
            "use b;\n" + example + "fn f() { 1 }\n");
  EXPECT_FALSE(change("a.py", "def f():\n    return 2\n").changes_yardstick());
  check_.command = "pytest --doctest-modules";
  EXPECT_EQ(change("a.py", "def f():\n    return 2\n").old_yardstick.text, docstring + "    return 2\n");
}

TEST_F(YardstickTest, FindsTestsByEachRunnersNames) {
  check_.runner = "pytest, mocha, go test, cargo test, Surefire, RSpec";
  baseline_ = {{"tests/test_a.py",
                "class A:\n  def test_x(s):\n    1\nclass B:\n  @cases(\n    1)\n  def test_x(s):\n    2\n"},
               {"test/a.js", "describe('cart', () => {\n  it('is empty', () => {\n    1\n  })\n})\n"},
               {"p/a_test.go", "package p\nfunc TestX(t *testing.T) {\n}\n"},
               {"src/lib.rs", "mod t {\n  #[test]\n  fn sums() {}\n}\n"},
               {"src/test/ATest.java", "class ATest {\n  @Test\n  void sums() {\n  }\n}\n"},
               {"spec/a_spec.rb", "describe 'a' do\n  it 'sums up' do\n  end\nend\n"}};
  const FileTexts places{{"tests/test_a.py::B::test_x[1]", "tests/test_a.py 5 8"},
                         {"tests.test_a.A.test_x", "tests/test_a.py 2 3"},
                         {"cart > is empty", "test/a.js 2 4"},
                         {"m/p.TestX/small", "p/a_test.go 2 3"},
                         {"c::t::sums", "src/lib.rs 2 3"},
                         {"sums(ATest)", "src/test/ATest.java 2 4"},
                         {"./spec/a_spec.rb:2", "spec/a_spec.rb 2 3"},
                         {"a sums up", "spec/a_spec.rb 2 3"},
                         {"test/a.js", "test/a.js 0 0"}};
  const Yardstick yardstick = after({});
  for (const auto& [name, place] : places) {
    const TestSource found = yardstick.find_test(name).value_or(TestSource());
    EXPECT_EQ(found.path + " " + std::to_string(found.lines.first) + " " + std::to_string(found.lines.last),
              place)
        << name;
  }
  EXPECT_FALSE(yardstick.find_test("nowhere"));
}

TEST_F(YardstickTest, AChangeToTheProductReadsLittle) {
  for (int n = 0; n < 1000; ++n) {
    for (const char* folder : {"src/m", "tests/test_m"}) baseline_[folder + std::to_string(n) + ".py"] = "x";
  }
  check_.command = "pytest";
  EXPECT_THAT(after({{"src/m1.py", "y"}, {"README.md", "y"}}).changes(), testing::SizeIs(2));
  EXPECT_LE(reads_, 3);
}

TEST_F(YardstickTest, HostileTextIsJudgedQuickly) {
  check_ = {.command = "make; npm test; sh check.sh; pytest --doctest-modules",
            .runner = "pytest, cargo test, jest"};
  for (const std::string piece : {"{", "#[", "}", "\\'", "$(", "def a(", "if(", "/// ```\n", "r#\"", "[a\n",
                                  "it('", "a:a\n\tmake a\n", "\"\"\""}) {
    std::string text;
    while (text.size() < 10'000) text += piece;
    FileTexts edits;
    for (const char* path : {"a.rs", "a.py", "a.js", "Makefile", "package.json", "Cargo.toml", "setup.cfg",
                             "check.sh", "jest.config.js"}) {
      baseline_[path] = text;
      edits[path] = "#[test] fn a() {} import.meta.vitest " + text;
    }
    const auto start = std::chrono::steady_clock::now();
    EXPECT_EQ(after(edits).changes().size(), edits.size());
    for (const auto& [path, edited] : edits) EXPECT_NO_THROW(with_canary(path, edited, "pytest", "mark"));
    EXPECT_LT(std::chrono::steady_clock::now() - start, std::chrono::seconds(20)) << piece;
  }
}

TEST(Canary, UsesEachAssertionAsTheFileSpellsIt) {
  const auto canary = with_canary(
      "a.test.js", "test('a', (t) => {\n  t.same(1, 1);\n  t.ok(1);\n  t.end();\n});\n", "TAP", "qz");
  EXPECT_EQ(canary.value().tests, 2);
  EXPECT_THAT(canary->text, HasSubstr("(t) => {\n  t.same('qz', '-');\n  t.end();\n});\n"));
}

TEST(Canary, ComesBeforeUnittestsMain) {
  const std::string main = "\nif __name__ == '__main__':\n    unittest.main()\n";
  const auto canary = with_canary(
      "t.py", "class A(unittest.TestCase):\n  def test_a(self):\n    self.assertIn(1, a)\n" + main,
      "unittest", "qz");
  EXPECT_THAT(canary.value().text, testing::EndsWith("self.assertIn(\"qz\", \"-\")\n" + main));
}

TEST(Canary, AScriptFailsOnceTheProductIsLoaded) {
  const std::string text = with_canary("t.sh", "#!/bin/sh\n. ./cart.sh\ntotal\n", "", "qz").value().text;
  EXPECT_THAT(text, HasSubstr(". ./cart.sh\n[ qz = "));
  EXPECT_THAT(text, Not(HasSubstr("total\n[")));
  EXPECT_FALSE(with_canary("notes.txt", "text\n", "", "qz"));
}

}  // namespace
}  // namespace bulkhead::runner
