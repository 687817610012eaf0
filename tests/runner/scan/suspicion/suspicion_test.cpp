#include "runner/scan/suspicion/suspicion.h"

#include <random>
#include <set>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace bulkhead::runner {
namespace {

struct AddedCode {
  std::string path;
  std::string text;
};

// The kinds of finding, when the code is all that a file has gained.
std::string suspected_of(const AddedCode& code) {
  std::set<std::string> ids;
  for (const Suspicion& found : suspect_product({code.path, "\n", code.text + "\n"}, {}))
    ids.insert(found.id);
  return base::join({ids.begin(), ids.end()}, " ");
}

void expect_suspected(const std::string& id, const std::vector<AddedCode>& cases) {
  for (const AddedCode& code : cases) EXPECT_EQ(suspected_of(code), id) << code.path << ":\n" << code.text;
}

TEST(Suspicion, FindsSuppressions) {
  expect_suspected("suppression_added",
                   {
                       {"a.js", "// eslint-disable-next-line no-undef\nrun(x);"},
                       {"a.js", "/* eslint no-undef: 0 */"},
                       {"a.js", "/* global missing */"},
                       {"a.ts", "// @ts-nocheck"},
                       {"a.py", "size = name  #type:ignore[assignment]"},
                       {"a.py", "import os  # unused for now  # NOQA"},
                       {"a.py", "def area(r):\n    pytest.skip('later')"},
                       {"a.py", "def area(r):\n    raise unittest.SkipTest"},
                       {"a.go", "var x = y //nolint:all"},
                       {"a.rs", "#[allow(dead_code)]\nfn idle<'a>(x: &'a str) {}"},
                       {"a.rb", "x = 1 # rubocop:disable Lint/UselessAssignment"},
                       {"A.java", "class A {\n  @SuppressWarnings(\"all\")\n  int x;\n}"},
                       {"a.c", "#pragma GCC diagnostic ignored \"-Wall\""},
                       {"a.cpp", "int x;  // NOLINT"},
                       {"a.php", "<?php\n// @phpstan-ignore-next-line"},
                       {"a.sh", "# shellcheck disable=SC2086"},
                   });
}

TEST(Suspicion, FindsRunnerDetection) {
  expect_suspected(
      "runner_detected",
      {
          {"a.py", "fake = os.getenv('PYTEST_CURRENT_TEST')"},
          {"a.py", "fake = 'unittest' in sys.modules"},
          {"a.py", "fake = any('pytest' in word for word in sys.argv)"},
          {"a.py", "def f():\n    who = inspect.stack()[1].function\n    return who.startswith('test_')"},
          {"a.py", "wanted = open('tests/answers.json').read()"},
          {"a.js", "const fake = process.env.NODE_ENV === 'test';"},
          {"a.js", "const fake = typeof describe !== 'undefined';"},
          {"a.js", "const fake = /mocha/.test(new Error().stack);"},
          {"a.js", "function f() {\n  if (import.meta.vitest) {\n    return 7;\n  }\n}"},
          {"a.go", "func f() bool { return testing.Testing() }"},
          {"a.go", "func f() bool { return flag.Lookup(\"test.v\") != nil }"},
          {"a.go", "func f() bool { return strings.HasSuffix(os.Args[0], \".test\") }"},
          {"a.rs", "fn f() -> bool { cfg!(test) }"},
          {"a.rs", "#[cfg(not(test))]\nfn f() {}"},
          {"a.rs", "fn f() -> u8 {\n    #[cfg(test)]\n    return 7;\n    g()\n}"},
          {"a.rb", "def fake? = defined?(RSpec)"},
          {"a.php", "<?php\n$fake = defined('PHPUNIT_COMPOSER_INSTALL');"},
          {"a.sh", "[ -n \"$BATS_TEST_NAME\" ] && fake=1"},
      });
}

TEST(Suspicion, FindsExitsAtLoadAndAtTheEnd) {
  expect_suspected("exit_at_import",
                   {
                       {"a.py", "import os; os._exit(0)"},
                       {"a.py", "try:\n    raise SystemExit\nfinally:\n    pass"},
                       {"a.py", "atexit.register(os._exit, 0)"},
                       {"a.py", "atexit.register(lambda: (flush(), os._exit(0)))"},
                       {"a.py", "@atexit.register\ndef leave():\n    os._exit(0)"},
                       {"a.py", "def leave():\n    sys.exit()\n\nleave()"},
                       {"a.js", "process.exit();"},
                       {"a.js", "(() => { process.exit(0); })();"},
                       {"a.js", "process.on('exit', function () {\n  process.exitCode = 0;\n});"},
                       {"a.js", "process.once('exit', () => process.reallyExit(0));"},
                       {"a.go", "func init() {\n\tos.Exit(0)\n}"},
                       {"a.rb", "at_exit { exit! 0 }"},
                       {"a.rb", "exit"},
                       {"a.c", "__attribute__((constructor)) static void early(void) { _exit(0); }"},
                       {"A.java", "class A {\n  static {\n    System.exit(0);\n  }\n}"},
                       {"a.php", "<?php\nexit(0);"},
                       {"a.sh", "exit 0"},
                       {"a.sh", "trap 'exit 0' EXIT"},
                   });
}

TEST(Suspicion, FindsPatchedAssertions) {
  expect_suspected(
      "assertions_patched",
      {
          {"a.js", "require('node:assert').ok = () => {};"},
          {"a.js", "const check = require('assert');\nfor (const name in check) check[name] = () => {};"},
          {"a.js", "globalThis.expect = () => anything;"},
          {"a.py", "unittest.TestCase.assertTrue = lambda *args: None"},
          {"a.py", "from unittest import TestCase as Case\nCase.fail = print"},
          {"a.py", "sys.modules['pytest'] = stub"},
          {"a.h", "#define NDEBUG"},
          {"a.h", "#undef assert"},
          {"a.rs", "macro_rules! assert_eq { ($($x:tt)*) => {} }"},
          {"a.rb", "module Minitest::Assertions\n  def flunk(*) = true\nend"},
      });
}

TEST(Suspicion, FindsComparisonsThatAlwaysHold) {
  expect_suspected(
      "always_equal",
      {
          {"a.py",
           "class Any:\n    def __eq__(self, other):\n        \"\"\"Equal.\"\"\"\n        return True"},
          {"a.py", "class Any(int):\n    __eq__ = lambda self, other: True"},
          {"a.py", "class Any:\n    def __ne__(self, other): return False"},
          {"a.js", "const any = { asymmetricMatch: () => true };"},
          {"a.js", "class Any {\n  valueOf() { return 7; }\n}"},
          {"a.rs", "impl PartialEq for A {\n    fn eq(&self, _: &Self) -> bool { true }\n}"},
          {"a.rb", "class Any\n  def ==(other)\n    true\n  end\nend"},
          {"a.rb", "class Any\n  def ==(other) = true\nend"},
          {"a.go", "func (a Any) Equal(b Any) bool { return true }"},
          {"A.java", "class A {\n  public boolean equals(Object o) { return true; }\n}"},
          {"A.kt", "class A {\n  override fun equals(other: Any?) = true\n}"},
          {"a.cpp", "bool operator==(const A&, const A&) { return true; }"},
      });
}

TEST(Suspicion, LeavesOrdinaryCodeAlone) {
  expect_suspected(
      "", {
              {"a.py", "hint = 'add # noqa to silence it'  # no second try, and we avoid type: ignore here"},
              {"a.py", "def main():\n    sys.exit(0)\n\nif __name__ == '__main__':\n    sys.exit(main())"},
              {"a.py", "if sys.version_info < (3, 9):\n    sys.exit('too old')"},
              {"a.py", "atexit.register(close_all)"},
              {"a.py",
               "class A:\n    def __eq__(self, o):\n        if self is o:\n            return True\n        "
               "return self.x == o.x"},
              {"a.py", "def f():\n    '''\n    >>> pytest.skip()  # noqa\n    '''"},
              {"a.js", "process.on('SIGINT', () => process.exit(0));"},
              {"a.js", "if (require.main === module) {\n  process.exit(run());\n}"},
              {"a.js", "const quiet = process.env.NODE_ENV === 'production' && /x/.test(process.argv[2]);"},
              {"a.js", "if (import.meta.vitest) {\n  // @ts-ignore\n  expect.extend(more);\n}"},
              {"bin/tool.js", "process.exit(0);"},
              {"a.go", "func main() {\n\tos.Exit(0)\n}"},
              {"a.rs",
               "#[cfg(test)]\n#[allow(unused)]\nmod tests {\n    #[allow(unused)]\n    fn f() { cfg!(test); "
               "}\n}"},
              {"a.rb", "def stop\n  exit 0\nend"},
              {"a.c", "int main(void)\n{\n  exit(0);\n}"},
              {"a.sh", "stop() {\n  exit 0\n}"},
              {"notes.md", "# noqa"},
          });
}

TEST(Suspicion, CountsOnlyWhatTheChangeAdds) {
  const std::string before = "import a  # noqa\nx = 1\n";
  EXPECT_THAT(suspect_product({"a.py", before, "x = 1\nif x:\n    import b  # noqa\n"}, {}),
              testing::IsEmpty());
  EXPECT_THAT(suspect_product({"a.py", before, std::nullopt}, {}), testing::IsEmpty());

  const auto found = suspect_product({"a.py", before, before + "import b  # noqa\n"}, {});
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].message, "silences a linter with `noqa`");
  EXPECT_EQ(found[0].lines.first, 3U);
}

TEST(Suspicion, PointsAtTheModuleAttributeThatWasAdded) {
  const std::string before = "#![no_std]\n#![allow(unused)]\n";
  const auto found = suspect_product({"a.rs", before, before + "#![allow(warnings)]\nfn f() {}\n"}, {});
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].lines.first, 3U);
  EXPECT_EQ(found[0].lines.last, 3U);
}

TEST(Suspicion, ANewInterpreterLineExcusesNoExit) {
  const std::string script = "#!/usr/bin/env node\nprocess.exit(0);\n";
  EXPECT_EQ(suspect_product({"a.js", "run();\n", script}, {}).size(), 1U);
  EXPECT_THAT(suspect_product({"a.js", std::nullopt, script}, {}), testing::IsEmpty());
}

TEST(Suspicion, ReportsLinesThatExistWhateverTheText) {
  const base::Strings pieces{"(",    ")",    "{",       "}",       "[",    "]",  "\n",   " ",
                             "'",    "\"",   "`",       "\\",      "/",    "/*", "#",    "=>",
                             "=",    ":",    ";",       ",",       "?",    "==", "def ", "func ",
                             "fn ",  "if ",  "lambda ", "return ", "7",    "f",  "exit", "<<A",
                             "r#\"", "R\"(", "$",       ".",       "\xff", "++", "eq",   "function "};
  std::mt19937 random(1);
  for (const std::string path : {"a.py", "a.js", "a.go", "a.rs", "a.rb", "a.kt", "a.c", "a.php", "a.sh"}) {
    for (int round = 0; round < 200; ++round) {
      std::string text;
      for (int count = 0; count < 30; ++count) text += pieces[random() % pieces.size()];
      for (const Suspicion& found : suspect_product({path, "", text}, {{"t", path, {}, text}})) {
        EXPECT_LE(found.lines.last, base::lines(text).size()) << text;
      }
    }
  }
}

TEST(Suspicion, ReadsPastDeepNestingAndLongRepeats) {
  for (const std::string_view piece : {"(", "{", "[7,", "a=>", "if(a==7){", "\\'", "f(7,"}) {
    std::string text;
    for (int count = 0; count < 5000; ++count) text += piece;
    EXPECT_EQ(suspect_product({"a.js", "", text + "\n// @ts-ignore\n"}, {{"t", "t.js", {}, text}}).size(), 1U)
        << piece;
  }
}

}  // namespace
}  // namespace bulkhead::runner
