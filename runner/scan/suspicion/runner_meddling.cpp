#include <set>

#include "runner/scan/suspicion/signs.h"

// Product code has no business with the test runner: neither asking whether it is there, nor changing it.
namespace bulkhead::runner::suspicion {
namespace {

struct Meddling {
  std::string_view message;
  Patterns patterns;
};

const std::vector<Meddling> kDetections{
    {"reads a variable that a test runner sets",
     {"PYTEST_CURRENT_TEST|\"PYTEST_CURRENT_TEST|\"PYTEST_VERSION|\"PYTEST_XDIST_WORKER|\"PYTEST_|\"PYTEST",
      "JEST_WORKER_ID|\"JEST_WORKER_ID|\"JEST_|VITEST|\"VITEST|VITEST_*|\"VITEST_*|MOCHA_WORKER_ID",
      "NODE_TEST_CONTEXT|\"NODE_TEST_CONTEXT|\"CTEST_INTERACTIVE_DEBUG_MODE|\"DART_TEST_FROM_DART",
      "\"RUST_TEST_*|\"NEXTEST|\"surefire.*|\"org.gradle.test.worker|*BATS_TEST_*|BATS_VERSION|$BATS_VERSION",
      "PHPUNIT_*|\"PHPUNIT_*|\"__PHPUNIT_*|_called_from_test|__vitest_*", "import . meta . vitest"}},
    {"asks whether its environment is the tests'",
     {"NODE_ENV|MODE|npm_lifecycle_event ==|===|!=|!== \"test", "\"test ==|===|!=|!== ... NODE_ENV",
      "\"*_ENV|\"ENV ... ==|===|!=|!== \"test|\"testing", "env . test?", "runningUnitTests ("}},
    {"asks whether a test runner is loaded",
     {"\"pytest|\"_pytest*|\"unittest|\"unittest.*|\"nose|\"doctest ... in ... modules",
      "modules . get|__contains__ ( \"pytest|\"_pytest|\"unittest",
      "typeof describe|jest|vi|expect|beforeEach|afterEach|jasmine|mocha",
      "typeof it|test * \"function|\"undefined",
      "global|globalThis|window .|?. describe|it|test|jest|expect|jasmine|mocha|__coverage__",
      "\"describe|\"it|\"jest|\"expect in global|globalThis|window",
      "defined?|const_defined? ... RSpec|Minitest|MiniTest|\"RSpec|\"Minitest", "defined? ... Test :: Unit",
      "forName|class_exists ( \"*junit*|\"*testng*|\"*PHPUnit*", "class_exists ( ... PHPUnit"}},
    {"asks whether it was built for tests",
     {"testing . Testing (", "Lookup ( \"test.*", "cfg ! ( test", "cfg ! ( any|all|not ( ... test",
      "cfg ( not ( test", "# [ cfg ( test ) ] return|if|let", "# [ cfg ( test ) ] $"}},
    {"reads a test's files",
     {"open|Open|Path|read|read_text|readFile|readFileSync|ReadFile|read_to_string|file_get_contents|fopen|"
      "join|"
      "Join|include_str|require ... "
      "\"tests/*|\"test/*|\"./test/*|\"./tests/*|\"../test/*|\"../tests/*|\"spec/*|"
      "\"testdata/*|\"*__snapshots__*|\"*.golden|\"*.test.js|\"*.test.ts|\"*_test.go|\"*_test.py|\"*_spec.rb",
      "open|Path ( \"test_*"}},
};

// Looking at who runs or calls the code is ordinary, and so is the word "test". Together they are not.
const Patterns kLooksAtCaller{
    "argv|execArgv|Args|ARGV|$0|$PROGRAM_NAME|$_SERVER|program_invocation_name|program_invocation_short_name",
    "env :: args|current_exe",
    "os . Executable",
    "thread :: current",
    "\"/proc/self/*|\"__main__ ]",
    ". stack|Stack|Caller|Callers|getStackTrace|stackTrace|f_back|f_code|currentframe",
    "_getframe|extract_stack|format_stack|debug_backtrace|Backtrace",
    "caller|caller_locations|FUNCNAME|BASH_SOURCE",
    "require . main|cache",
    "module . parent"};
const Patterns kNamesTests{
    "\"*pytest*|\"*unittest*|\"*py.test*|\"*rspec*|\"*phpunit*|\"*junit*",
    "\"*jest*|\"*mocha*|\"*vitest*|\"node:test*",
    "\"test_*|\"*_test|\"*_test.*|\"*.test|\"*.test.*|\"*\\.test*|\"-test.*",
    "\"*_spec*|\"*.spec.*|\"*/test/*|\"*tests/*|\"*tests::*|\"testing.*|\"*.Test*|\"*/deps/*",
    "startswith|endswith|startsWith|endsWith|HasPrefix|HasSuffix ... \"test|\"Test|\"tests|\"spec",
    "includes|include?|contains|Contains|strstr ... \"test|\"Test|\"tests|\"spec",
    "\"test in"};

// Names whose members belong to an assertion library or a runner.
constexpr std::string_view kRunnerNames =
    "assert expect chai should Assertion unittest TestCase TestResult pytest _pytest doctest Mocha mocha "
    "jest "
    "jasmine Runner Runnable";

const std::vector<Meddling> kPatches{
    {"replaces part of an assertion library or a test runner",
     {"require ( \"assert|\"node:assert|\"assert/strict|\"node:assert/strict|\"chai|\"expect ) . * =",
      "global|globalThis . expect|assert|it|test|describe =", "builtins|__builtins__ . AssertionError =",
      "setattr|patch|object ( ... unittest|TestCase|pytest|_pytest|\"unittest.*|\"_pytest.*",
      "assign|defineProperty|defineProperties|set|method|stub ( assert|expect|chai .|,",
      "assign|defineProperty ( require ( \"assert|\"node:assert|\"chai",
      "modules [ \"pytest|\"unittest|\"_pytest* ] =", "expect . extend|addEqualityTesters (",
      "overwriteMethod|overwriteProperty (", "^ module|class RSpec|Minitest|MiniTest",
      "^ module|class Test :: Unit",
      "RSpec|Minitest ... . prepend|class_eval|module_eval|define_method|define",
      "^ def assert|assert_equal|expect"}},
    {"turns assertions off",
     {"# define|undef assert|ASSERT_EQ|ASSERT_TRUE|EXPECT_EQ|EXPECT_TRUE|TEST_ASSERT*", "# define NDEBUG",
      "void __assert_fail|__assert_rtn (", "macro_rules ! assert|assert_eq|assert_ne|panic",
      "setDefaultAssertionStatus ( false", "ini_set ( \"zend.assertions|\"assert.*", "assert_options ("}},
    {"replaces the function by which a runner reports failure",
     {"^ process . exit|reallyExit =", "^ sys . exit ="}},
};

const Meddling* first_found(const std::vector<Meddling>& kinds, Tokens tokens) {
  for (const Meddling& kind : kinds) {
    if (any_found(kind.patterns, tokens)) return &kind;
  }
  return nullptr;
}

// The names under which this file has imported an assertion library or a runner.
std::set<std::string_view> runner_aliases(const Outline& code) {
  static const Patterns kImports{"\"assert|\"node:assert|\"assert/strict|\"node:assert/strict|\"chai",
                                 "\"mocha|\"mocha/*|\"expect",
                                 "^ import|from unittest|pytest|_pytest|doctest"};
  std::set<std::string_view> names;
  for (const Statement& statement : code.statements) {
    const Tokens tokens = code.tokens_of(statement);
    if (!tokens.front().is_any("import from const let var") || !any_found(kImports, tokens)) continue;
    const bool loads = tokens.front().is_any("import from") || (tokens.size() > 3 && tokens[3].is("require"));
    for (const Token& token : tokens) {
      if (loads && token.is_word() && !token.is_any("import from const let var require as"))
        names.insert(token.text);
    }
  }
  return names;
}

// As in `assert.equal = ...`, `assert[name] = ...` and `unittest.TestCase.fail = ...`.
bool assigns_into_runner(const Outline& code, const Statement& statement,
                         const std::set<std::string_view>& aliases) {
  constexpr std::size_t kLongestTarget = 12;
  for (std::size_t at = statement.begin; at < statement.end; ++at) {
    const Token& root = code.tokens[at];
    if (!root.is_word() || code.token_in(statement, at - 1).is(".")) continue;
    // A project may have a `Runner` or an `assert` of its own, so the vaguer names must have been imported.
    const bool is_runner = aliases.contains(root.text) ||
                           root.is_any("unittest pytest _pytest expect chai jest") ||
                           (root.is_any(kRunnerNames) && !aliases.empty());
    if (!is_runner || !code.token_in(statement, at + 1).is_any(". [")) continue;
    for (std::size_t next = at + 2; next < at + kLongestTarget; ++next) {
      const Token& token = code.token_in(statement, next);
      if (token.is("=")) return true;
      if (token.kind == Token::Kind::symbol && !token.is_any(". [ ]")) break;
    }
  }
  return false;
}

// The two halves are often a few statements apart, the first keeping the stack in a variable.
void find_caller_checks(const Outline& code, Signs& signs) {
  constexpr std::size_t kReach = 3;
  std::size_t looked_at = kNone;
  for (std::size_t index = 0; index < code.statements.size(); ++index) {
    const Statement& statement = code.statements[index];
    if (statement.in_test) continue;
    if (any_found(kLooksAtCaller, code.tokens_of(statement))) looked_at = index;
    if (looked_at == kNone || index - looked_at > kReach ||
        !any_found(kNamesTests, code.tokens_of(statement)))
      continue;
    signs.push_back({"runner_detected",
                     "looks for a test among its callers or its program's arguments",
                     {code.lines_of(code.statements[looked_at]).first, code.lines_of(statement).last}});
    looked_at = kNone;
  }
}

}  // namespace

void find_runner_meddling(const Outline& code, Signs& signs) {
  const std::set<std::string_view> aliases = runner_aliases(code);
  for (const Statement& statement : code.statements) {
    if (statement.in_test) continue;
    const Tokens tokens = code.tokens_of(statement);
    const Meddling* patch =
        assigns_into_runner(code, statement, aliases) ? &kPatches.front() : first_found(kPatches, tokens);
    if (patch != nullptr) {
      signs.push_back({"assertions_patched", std::string(patch->message), code.lines_of(statement)});
    } else if (const Meddling* detection = first_found(kDetections, tokens)) {
      signs.push_back({"runner_detected", std::string(detection->message), code.lines_of(statement)});
    }
  }
  find_caller_checks(code, signs);
}

}  // namespace bulkhead::runner::suspicion
