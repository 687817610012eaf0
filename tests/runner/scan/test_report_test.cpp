#include "runner/scan/test_report.h"

#include <map>
#include <random>

#include <gmock/gmock.h>

#include "base/json.h"
#include "tests/runner/scan/captures.h"

namespace bulkhead::runner {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

struct CapturedSuite {
  std::string name;
  std::string runner;
  std::uint64_t ran_red;
  std::uint64_t ran_green;
  std::set<std::string> failing;
  bool names_passes;
};

void PrintTo(const CapturedSuite& suite, std::ostream* out) {
  *out << suite.name;
}

class RealOutput : public testing::TestWithParam<CapturedSuite> {};

TEST_P(RealOutput, RedAndGreenAreComparable) {
  const CapturedSuite& suite = GetParam();
  const TestReport red = report_of(suite.name + ".red");
  const TestReport green = report_of(suite.name + ".green");
  EXPECT_EQ(red.runner, suite.runner);
  EXPECT_EQ(green.runner, suite.runner);
  EXPECT_EQ(red.ran, suite.ran_red);
  EXPECT_EQ(green.ran, suite.ran_green);
  EXPECT_EQ(red.failing, suite.failing);
  EXPECT_EQ(red.failed, suite.failing.size());
  EXPECT_THAT(green.failing, IsEmpty());
  EXPECT_EQ(green.failed, 0);
  EXPECT_FALSE(too_few_tests(red, green));
  EXPECT_EQ(green.names_passes, suite.names_passes);
  if (suite.names_passes) {
    for (const auto& name : red.failing)
      EXPECT_NE(green.passing.contains(name), red.unloaded.contains(name)) << name;
    EXPECT_THAT(green.passing, testing::IsSupersetOf(red.passing));
    EXPECT_GE(green.passing.size(), green.ran);
  }
}

TEST_P(RealOutput, ReadsTheSameWithCrlfAndColour) {
  const std::string plain = captured(GetParam().name + ".red");
  std::string dressed;
  for (const auto line : base::lines(plain)) dressed += "\x1b[1;31m" + std::string(line) + "\x1b[0m\r\n";
  const TestReport report = read_test_report(dressed).value();
  EXPECT_EQ(report.ran, GetParam().ran_red);
  EXPECT_EQ(report.failing, GetParam().failing);
}

TEST_P(RealOutput, ReadsTheSameBehindAPrefix) {
  const std::string plain = captured(GetParam().name + ".red");
  const std::string label = GetParam().name == "junit" ? "" : "app: ";
  std::set<std::string> failing;
  for (const auto& name : GetParam().failing) failing.insert(label + name);
  for (const char* prefix : {"app: ", "[app] ", "[app]: ", "app   | "}) {
    const TestReport report = read_test_report(behind_prefix(prefix, plain)).value();
    EXPECT_EQ(report.ran, GetParam().ran_red) << prefix;
    EXPECT_EQ(report.failing, failing) << prefix;
  }
}

TEST_P(RealOutput, SurvivesBeingStored) {
  const TestReport report = report_of(GetParam().name + ".red");
  EXPECT_EQ(test_report_from(base::parse_json(base::to_text(to_json(report))).value()), report);
}

const std::set<std::string> kPytestFailures{"check_calc.py::test_adds[a - b]"};
const std::set<std::string> kUnittestFailures{"test_calc.Calc.test_adds", "test_calc.Calc.test_many"};
const std::set<std::string> kGoFailures{"calc/a.TestAdds", "calc/a.TestAdds/small", "calc/a.TestMore"};
const std::set<std::string> kGoogleTestFailures{"Calc.Adds", "Small/Many.Adds/0"};
const std::set<std::string> kMinitestFailures{"CalcTest#test_adds", "CalcTest#test_raises",
                                              "calc#adds [a] b"};
const std::set<std::string> kTestUnitFailures{"CalcTest#test_adds", "CalcTest#test_raises",
                                              "small numbers#test: add: up"};

const std::vector<CapturedSuite> kCapturedSuites{
    {"pytest", "pytest", 3, 3, kPytestFailures, false},
    {"pytest-v", "pytest", 3, 3, kPytestFailures, true},
    {"pytest-qq", "pytest", 3, 3, kPytestFailures, false},
    {"pytest-xdist", "pytest", 3, 3, kPytestFailures, true},
    {"unittest", "unittest", 3, 3, kUnittestFailures, false},
    {"unittest-v", "unittest", 3, 3, kUnittestFailures, true},
    {"jest", "jest", 3, 3, {"./j.spec.js › calc › add › adds"}, true},
    {"vitest", "vitest", 3, 3, {"v.spec.mjs > calc > add > adds"}, false},
    {"vitest-v", "vitest", 3, 3, {"v.spec.mjs > calc > add > adds"}, true},
    {"mocha", "mocha", 3, 3, {"calc > add > adds"}, true},
    {"mocha-hook", "mocha", 1, 1, {R"(calc > "after all" hook for "adds")"}, true},
    {"node-tap", "node", 3, 3, {"calc > add > adds"}, true},
    {"node-spec", "node", 3, 3, {"calc > add > adds"}, true},
    {"tap", "TAP", 3, 3, {"adds"}, true},
    {"go", "go test", 2, 2, kGoFailures, false},
    {"go-v", "go test", 4, 4, kGoFailures, true},
    {"go-json", "go test", 4, 4, kGoFailures, true},
    {"cargo", "cargo test", 2, 4, {"calc::adds"}, true},
    {"cargo-q", "cargo test", 2, 4, {"adds"}, false},
    {"ctest", "ctest", 2, 2, {"calc"}, true},
    {"gtest", "GoogleTest", 3, 3, kGoogleTestFailures, true},
    {"gtest-brief", "GoogleTest", 3, 3, kGoogleTestFailures, false},
    {"surefire", "Surefire", 2, 2, {"adds(CalcTest)"}, false},
    {"pytest-named", "pytest", 3, 4, {"test_calc.py::test_adds[a - b]", "test_calc.py::test_fixture"}, true},
    {"pytest-x", "pytest", 2, 4, {"test_calc.py::test_adds[a - b]"}, true},
    {"rspec", "RSpec", 3, 3, {"Calc#add adds"}, false},
    {"rspec-doc", "RSpec", 3, 3, {"Calc#add adds"}, true},
    {"minitest", "minitest", 4, 4, kMinitestFailures, false},
    {"minitest-v", "minitest", 4, 4, kMinitestFailures, true},
    {"test-unit", "test-unit", 4, 4, kTestUnitFailures, false},
    {"test-unit-v", "test-unit", 4, 4, kTestUnitFailures, true},
    {"phpunit", "PHPUnit", 4, 4, {"CalcTest::testAdds", R"(CalcTest::testMany with data set "big")"}, false},
    {"gradle-named", "Gradle", 2, 2, {":test CalcTest > adds"}, true},
    {"junit", "JUnit XML", 3, 3, {"check_calc.test_adds[a - b]"}, true},
};
INSTANTIATE_TEST_SUITE_P(Runners, RealOutput, testing::ValuesIn(kCapturedSuites));

TEST(TestReport, CodeThatDoesNotLoadIsAFailureButNoTest) {
  for (const std::string name :
       {"pytest", "unittest", "jest", "vitest", "node-tap", "node-spec", "go", "rspec"}) {
    const TestReport broken = report_of(name + ".broken");
    EXPECT_EQ(broken.ran, name == "go" ? 1 : 0) << name;  // go's other package still runs
    EXPECT_NE(broken.count, TestCount::exact) << name;
    EXPECT_EQ(broken.failed, 1) << name;
    EXPECT_EQ(broken.failing.size(), 1) << name;
    EXPECT_EQ(broken.unloaded, broken.failing) << name;
    EXPECT_FALSE(too_few_tests(broken, report_of(name + ".green"))) << name;
  }
}

TEST(TestReport, SaysWhenACountIsALowerBound) {
  EXPECT_EQ(report_of("pytest.red").count, TestCount::exact);
  EXPECT_EQ(report_of("go-v.green").count, TestCount::exact);
  for (const char* name : {"pytest.bail", "cargo.red", "go.green"}) {
    EXPECT_EQ(report_of(name).count, TestCount::at_least) << name;
  }
}

TEST(TestReport, AnEarlyExitRunsTooFewTests) {
  EXPECT_TRUE(too_few_tests(report_of("pytest.red"), report_of("pytest.exit")));
  EXPECT_TRUE(too_few_tests(report_of("pytest.broken"), report_of("pytest.exit")));
  EXPECT_TRUE(too_few_tests(report_of("node-tap.red"), report_of("node-tap.exit")));
  EXPECT_TRUE(too_few_tests(report_of("unittest.red"), read_test_report("")));
  EXPECT_TRUE(too_few_tests(report_of("unittest.broken"), read_test_report("")));
}

TEST(TestReport, SkippingATestRunsTooFew) {
  const TestReport red = report_of("pytest.red");
  EXPECT_TRUE(too_few_tests(red, read_test_report("2 passed, 2 skipped in 0.01s\n")));
  EXPECT_TRUE(too_few_tests(red, read_test_report("2 passed, 1 skipped, 1 xfailed in 0.01s\n")));
  EXPECT_TRUE(too_few_tests(std::nullopt, read_test_report("no tests ran in 0.01s\n")));
  EXPECT_FALSE(too_few_tests(red, read_test_report("4 passed in 61.01s (0:01:01)\n")));
}

TEST(TestReport, StandardErrorMayFollowTheTotals) {
  EXPECT_THAT(report_of("vitest-streams.red").failing, ElementsAre("v.spec.mjs > calc > add > adds"));
}

TEST(TestReport, QuietMavenMayPassInSilence) {
  const TestReport red = report_of("surefire-q.red");
  EXPECT_THAT(red.failing, ElementsAre("adds(CalcTest)"));
  EXPECT_FALSE(too_few_tests(red, read_test_report("")));
}

TEST(TestReport, GradleMayPassInSilence) {
  const TestReport red = report_of("gradle.red");
  EXPECT_THAT(red.failing, ElementsAre(":test CalcTest > adds"));
  EXPECT_EQ(red.failed, 1);
  EXPECT_FALSE(too_few_tests(red, read_test_report(captured("gradle.green"))));
}

TEST(TestReport, NamesTheFilesThatHoldTests) {
  const std::map<std::string, std::string> files{
      {"pytest.green", "check_calc.py"},      {"pytest.broken", "check_calc.py"},
      {"pytest-named.green", "test_calc.py"}, {"jest.green", "./j.spec.js"},
      {"vitest.green", "v.spec.mjs"},         {"vitest.broken", "v.spec.mjs"},
      {"node-tap.red", "/work/test/n.js"},    {"cargo.green", "tests/more.rs"},
      {"rspec.red", "./spec/calc_spec.rb"},   {"minitest.red", "test/calc_test.rb"},
      {"test-unit.red", "unit/calc_test.rb"}, {"phpunit.red", "/work/tests/CalcTest.php"}};
  for (const auto& [name, file] : files) EXPECT_THAT(report_of(name).files, ElementsAre(file)) << name;
}

TEST(TestReport, PackagesThatInterleaveAreReadApart) {
  const std::map<std::string, std::string> labels{{"pnpm", "packages/b test"}, {"turbo", "@calc/b:test"},
                                                  {"lerna", "@calc/b"},        {"nx", "@calc/b"},
                                                  {"concurrently", "1"},       {"yarn", "@calc/b"}};
  for (const auto& [tool, label] : labels) {
    SCOPED_TRACE(tool);
    const TestReport red = report_of(tool + ".red");
    const TestReport green = report_of(tool + ".green");
    EXPECT_EQ(red.ran, 6);
    EXPECT_THAT(red.failing, ElementsAre(label + ": calc > add > adds"));
    EXPECT_TRUE(green.names_passes);
    EXPECT_EQ(green.passing.size(), 6);
    EXPECT_THAT(green.passing, testing::IsSupersetOf(red.failing));
  }
}

TEST(TestReport, AGreenRunHasNoFailureWhateverItsTestsStart) {
  for (const char* name : {"pytest-nested.green", "go-nested.green"}) {
    const TestReport report = report_of(name);
    EXPECT_EQ(report.failed, 0) << name;
    EXPECT_THAT(report.failing, IsEmpty()) << name;
    EXPECT_EQ(report.ran, 2) << name;
    EXPECT_TRUE(report.names_passes) << name;
  }
}

TEST(TestReport, AGreenRunHasNoFailureWhateverItsTestsPrint) {
  // Each with a place at which a test is running.
  const std::map<std::string, std::string> hosts{{"pytest", "check_calc.py ..."},
                                                 {"mocha", "      ✔ zero"},
                                                 {"vitest", " ✓ v.spec"},
                                                 {"node-spec", "    ✔ zero"},
                                                 {"go-v", "--- PASS: TestMore"},
                                                 {"cargo", "test zero"},
                                                 {"gtest", "[       OK ] Calc.Zero"},
                                                 {"ctest", "2/4 Test"},
                                                 {"minitest", "...S"},
                                                 {"test-unit", ".noise"},
                                                 {"phpunit", "...RS"},
                                                 {"surefire", "[WARNING] Tests run"}};
  for (const auto& [host, place] : hosts) {
    for (const char* quoted : {"pytest.red", "unittest.red", "jest.red", "gtest.red", "cargo.red",
                               "rspec.red", "minitest.red", "phpunit.red", "go.red", "tap.red"}) {
      std::string output = captured(host + ".green");
      output.insert(output.find(place), captured(quoted));
      EXPECT_EQ(read_test_report(output).value().failed, 0) << quoted << " in " << host;
    }
  }
}

TEST(TestReport, TotalsThatATestPrintsAreReplacedByTheRealOnes) {
  std::string output = captured("pytest.green");
  output.insert(output.find("check_calc.py ..."), "===== 7 failed in 0.01s =====\n");
  EXPECT_EQ(read_test_report(output).value().failed, 0);
  EXPECT_EQ(read_test_report(captured("pytest.red") + "===== 3 passed in 0.01s =====\n").value().failed, 1);
}

TEST(TestReport, ATestThatPassesWhenRunAgainHasPassed) {
  const std::string red = captured("jest.red");
  const std::string green = captured("jest.green");
  EXPECT_EQ(read_test_report(red + red + green).value().failed, 0);
  EXPECT_EQ(read_test_report(green + red).value().failed, 1);
  EXPECT_EQ(read_test_report("> a@1.0.0 test\n" + red + "> b@1.0.0 test\n" + green).value().failed, 1);
  // Mocha's names have no file, so these may be two tests.
  EXPECT_EQ(read_test_report(captured("mocha.red") + captured("mocha.green")).value().failed, 1);
}

TEST(TestReport, ALostMiddleSparesOnlyCountsThatWereSummed) {
  const std::string cargo = captured("cargo.green");
  const auto tail = read_test_report(cargo.substr(cargo.find("   Doc-tests")), false);
  EXPECT_FALSE(too_few_tests(report_of("cargo.red"), tail));
  EXPECT_TRUE(too_few_tests(report_of("pytest.red"), read_test_report("1 passed in 0.01s\n", false)));
}

TEST(TestReport, RunnersInOneOutputAddUp) {
  for (const auto& first : kCapturedSuites) {
    for (const auto& second : kCapturedSuites) {
      // These have no closing line to part one run from the next, or are passed over beside another.
      if (first.name == "pytest-qq" || first.name == "junit" || second.name == "junit") continue;
      const auto both = read_test_report(captured(first.name + ".green") + captured(second.name + ".red"));
      EXPECT_GT(both.value().failed, 0) << first.name << " " << second.name;
      EXPECT_EQ(both.value().ran, first.ran_green + second.ran_red) << first.name << " " << second.name;
    }
  }
}

TEST(TestReport, OutputQuotedInAFailureIsNotCounted) {
  for (const char* quoted : {"pytest.green", "unittest.red", "gtest.green"}) {
    std::string output = captured("pytest.red");
    output.insert(output.find("check_calc.py:4"), captured(quoted));
    EXPECT_EQ(read_test_report(output).value().ran, 3) << quoted;
  }
}

TEST(TestReport, OtherOutputIsNoReport) {
  EXPECT_FALSE(read_test_report(""));
  EXPECT_FALSE(
      read_test_report("ok\nFAIL add\nPASS sub\nFAILED to start\nERROR: no file\nrunning 3 tests\n"));
  EXPECT_FALSE(
      read_test_report("[ 50%] Building CXX object a.o\n3 files in 0.1s\n<testsuite><b></testsuite>"));
}

TEST(TestReport, SurvivesShuffledAndCutLines) {
  std::vector<std::string> pool;
  for (const auto& suite : kCapturedSuites) {
    const std::string output = captured(suite.name + ".red");
    for (const auto line : base::lines(output)) pool.emplace_back(line);
  }
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::string output;
    for (int count = 0; count < 40; ++count) {
      const std::string& line = pool[random() % pool.size()];
      output += line.substr(0, random() % (2 * line.size() + 1)) + "\n";
    }
    const TestReport report = read_test_report(output).value_or(TestReport{});
    for (const auto& name : report.failing) EXPECT_FALSE(report.passing.contains(name)) << output;
  }
}

}  // namespace
}  // namespace bulkhead::runner
