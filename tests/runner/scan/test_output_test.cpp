#include <random>

#include <gmock/gmock.h>

#include "tests/runner/scan/captures.h"

namespace bulkhead::runner {
namespace {

// Feeds the two streams in pieces of random size and order.
std::optional<TestReport> read_in_pieces(std::string_view out, std::string_view err, std::mt19937& random) {
  TestOutput output;
  const std::size_t largest = std::size_t{1} << random() % 16;
  while (!out.empty() || !err.empty()) {
    const bool standard_error = random() % 2 == 0;
    std::string_view& rest = standard_error ? err : out;
    const std::string_view piece = rest.substr(0, random() % (largest + 1));
    output.feed(standard_error, piece);
    rest.remove_prefix(piece.size());
  }
  return output.finish();
}

TEST(TestOutput, AnyCuttingGivesTheSameReport) {
  std::mt19937 random(1);
  for (const auto& entry : std::filesystem::directory_iterator(captures_folder())) {
    const std::string text = base::read_file(entry.path());
    for (int round = 0; round < 4; ++round) {
      EXPECT_EQ(read_in_pieces(text, "", random), read_test_report(text)) << entry.path();
      EXPECT_EQ(read_in_pieces("", text, random), read_test_report(text)) << entry.path();
    }
  }
}

TEST(TestOutput, TheOrderOfTheStreamsDoesNotMatter) {
  std::mt19937 random(2);
  for (const std::string name : {"cargo.green", "cargo.red", "vitest.red"}) {
    const std::string text = captured(name);
    std::string out;
    std::string err;
    for (const auto line : base::lines(text)) {
      const bool on_err =
          line.starts_with("     Running") || line.starts_with("   Doc-tests") || line.starts_with(" FAIL");
      (on_err ? err : out).append(line).append("\n");
    }
    for (int round = 0; round < 20; ++round)
      EXPECT_EQ(read_in_pieces(out, err, random), report_of(name)) << name;
  }
}

TEST(TestOutput, ReadsAReportFileOnOneLongLine) {
  std::string xml = "<testsuite>";
  for (int i = 0; i < 2000; ++i) xml += R"(<testcase classname="c" name="é>)" + std::to_string(i) + R"("/>)";
  xml += R"(<testcase classname="c" name="bad"><failure message=")" + std::string(50000, 'x') +
         R"("><![CDATA[<testcase name="quoted"/>]]></failure></testcase></testsuite>)";
  std::mt19937 random(3);
  const TestReport report = read_in_pieces(xml, "", random).value();
  EXPECT_EQ(report.ran, 2001);
  EXPECT_EQ(report.passing.size(), 2000);
  EXPECT_THAT(report.failing, testing::ElementsAre("c.bad"));
  EXPECT_EQ(report, read_test_report(xml));
}

TEST(TestOutput, LongLinesAndNamesAreCut) {
  TestOutput output;
  output.feed(false, "1..2\nnot ok 1 - ");
  for (int i = 0; i < 100; ++i) output.feed(false, std::string(10000, 'x'));
  output.feed(false, "\nok 2 - after");
  const TestReport report = output.finish().value();
  EXPECT_THAT(report.failing, testing::ElementsAre(std::string(1000, 'x')));
  EXPECT_THAT(report.passing, testing::ElementsAre("after"));
}

TEST(TestOutput, LinesThatOnlyLookPrefixedDoNotDisturbARun) {
  TestOutput output;
  output.feed(false, "app: 1..1\n");
  output.feed(false, "app: not ok 1 - adds\n1..1\n");
  for (int i = 0; i < 1000; ++i) output.feed(false, "file" + std::to_string(i) + ": fine\n");
  output.feed(false, "ok 1 - loads\n");
  const TestReport report = output.finish().value();
  EXPECT_THAT(report.failing, testing::ElementsAre("app: adds"));
  EXPECT_THAT(report.passing, testing::ElementsAre("loads"));
}

}  // namespace
}  // namespace bulkhead::runner
