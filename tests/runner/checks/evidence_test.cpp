#include <random>

#include <gmock/gmock.h>

#include "runner/checks/confidence.h"
#include "runner/context/source_graph.h"
#include "runner/context/tokens.h"
#include "runner/scan/coverage.h"
#include "runner/scan/imports.h"
#include "runner/scan/mutants.h"

namespace bulkhead::runner {
namespace {

using testing::Contains;
using testing::ElementsAre;

TEST(Confidence, MatchesTheTextbook) {
  EXPECT_EQ(runs_for_flake_rate(0.01, 0.95), 300);
  EXPECT_EQ(runs_for_flake_rate(0.01, 0.99), 461);
  EXPECT_EQ(runs_for_flake_rate(0.9, 0.95), 10);
  EXPECT_NEAR(flake_rate_bound(10, 0.95), 0.2589, 1e-4);
  EXPECT_NEAR(wilson_lower_bound(8, 10, 0.975), 0.4902, 1e-4);
}

TEST(Coverage, BothFormatsGiveTheSameLines) {
  for (const char* report :
       {"TN:\r\nSF:/work/src/a.py\r\nDA:1,4\r\nDA:2,0\r\nend_of_record\r\n",
        R"(<?xml version="1.0"?><coverage><packages><package><classes><class filename="a.py"><lines>
           <line number="1" hits="4"/><line number="2" hits="0"/></lines></class></classes></package></packages></coverage>)"}) {
    const auto coverage = read_coverage(report);
    ASSERT_TRUE(coverage);
    EXPECT_EQ(coverage->percent(), 50);
    EXPECT_THAT(coverage->missed({{"src/a.py", {1, 2, 3}}, {"b.py", {1}}, {"c.sh", {1}}}),
                ElementsAre("b.py", "src/a.py:2"));
  }
  EXPECT_FALSE(read_coverage("<html>"));
}

TEST(SourceText, AddedLinesAreNumberedAsInTheNewFile) {
  EXPECT_EQ(
      added_lines(
          "diff --git x\n--- /dev/null\n+++ \"b/caf\\303\\251.c\"\n@@ -3,2 +3,3 @@\n a\n-b\n+++ c\n+d\n"),
      (LineSets{{"café.c", {4, 5}}}));
}

TEST(SourceText, AMalformedFileHeaderAddsNoLines) {
  EXPECT_TRUE(added_lines("+++ \n+++ \"b/\\9\"\n").empty());
}

TEST(SourceText, AssertionsInCommentsAndStringsDoNotCount) {
  EXPECT_EQ(
      count_assertions("a.py", "assert x\n# assert y\n'''\nassert z\n'''\nself.assertEqual('assert', 1)\n"),
      2U);
  EXPECT_EQ(count_assertions("a.js", "expect(1); /* expect(2) */ // expect(3)\n"), 1U);
}

TEST(Mutants, TouchOnlyCodeOnTheGivenLines) {
  const auto mutants = mutants_of("a.c", "a = b + c;\nputs(\"x == y\"); return x < y;\n", {2}, 8);
  ASSERT_EQ(mutants.size(), 1U);
  EXPECT_EQ(mutants[0].text, "a = b + c;\nputs(\"x == y\"); return x >= y;\n");
}

TEST(Imports, AreReadInEachLanguage) {
  EXPECT_THAT(import_names("a.ts", "import {x} from './x.js';\nconst y = require(\"../y\");"),
              ElementsAre("./x", "../y"));
  EXPECT_THAT(import_names("a.c", "#include <sys/x.h>\n"), ElementsAre("sys/x"));
  EXPECT_THAT(import_names("a.py", "from ..pkg import x\n"), Contains("./../pkg/x"));
  EXPECT_THAT(import_names("a.rs", "use crate::x::Y;\n"), Contains("x"));
  EXPECT_THAT(import_names("a.go", "import (\n\t\"m.test/x\"\n)\n"), ElementsAre("m.test/x"));
}

TEST(SourceText, AnyBytesAreTakenAndTokensNeverGrowByJoining) {
  std::mt19937 random(1);
  const auto some_text = [&] {
    constexpr std::string_view kBytes = "abZ01 \n\"'`/*#\\.:<\xc3";
    std::string text;
    for (auto left = random() % 60; left > 0; --left) text += kBytes[random() % kBytes.size()];
    return text;
  };
  for (int round = 0; round < 2000; ++round) {
    const std::string a = some_text() + "\n";
    const std::string b = some_text();
    EXPECT_LE(estimate_tokens(a + b, 3.3), estimate_tokens(a, 3.3) + estimate_tokens(b, 3.3));
    EXPECT_EQ(bare_code("a.c", a + b).size(), (a + b).size());
    EXPECT_NO_THROW(import_names("a.py", "from " + b));
  }
}

}  // namespace
}  // namespace bulkhead::runner
