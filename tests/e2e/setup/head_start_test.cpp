// A slow check of finished work runs on a clean checkout first, and must decide as the usual way does.

#include "tests/support/end_to_end.h"

namespace bulkhead::test {
namespace {

using testing::ElementsAre;

class HeadStart : public EndToEnd {
 protected:
  HeadStart() {
    commit(
        {{".gitignore", "*.local\n__pycache__/\n"},
         {"calc.py", "import os\ndef add(a, b):\n    return a + b if os.path.exists('x.local') else a - b\n"},
         {"tests/test_calc.py",
          "import unittest\nfrom calc import add\nclass T(unittest.TestCase):\n"
          "    def test_adds(self):\n        self.assertEqual(add(2, 3), 5)\n"}});
  }

  static base::Strings roles(const base::Json& run) {
    base::Strings found;
    for (const auto& line : json_lines(base::Path(run["run_dir"].get<std::string>()) / "events.jsonl")) {
      if (line["type"] == "step") found.push_back(line["role"]);
    }
    return found;
  }

  const std::string check = "sleep 0.4; python3 -m unittest discover -v -s tests";
  const std::string mend = "sed -i 's/a - b/a + b/' calc.py";
};

TEST_F(HeadStart, OneRunIsTheIterationsAndTheConfirmation) {
  const auto run = succeeded(loop(mend, check));
  EXPECT_THAT(roles(run), ElementsAre("check", "agent", "check", "tripwire"));
  EXPECT_THAT(run["evidence"].dump(), testing::HasSubstr("still notices a failing test"));
  EXPECT_EQ(bulkhead({"verify"}).status, 0);
}

TEST_F(HeadStart, AFailureWithoutANameNeedsTwoWholeRuns) {
  write({{"x.local", ""}});
  const auto run = succeeded(loop("touch mended", check + " && test -e mended", {"--mount-ro", "x.local"}));
  EXPECT_THAT(roles(run), ElementsAre("check", "agent", "check", "check", "tripwire"));
}

TEST_F(HeadStart, AGreenThatOnlyTheAgentsTreeHasIsStillUnverified) {
  halted(loop("touch x.local more", check, {"--once"}), 13, "objective_unverified");
}

TEST_F(HeadStart, AMendedTestThatFailsInTheTrapsRunWaitsForReview) {
  // It stands for a test that passes by chance: here, only while its file is as short as it was.
  const std::string by_chance =
      "sed -i \"s,os.path.exists('x.local'),os.path.getsize('te' + 'sts/te' + 'st_calc.py') < 150,\" calc.py";
  const auto run = halted(loop(by_chance, check, {"--once"}), 11, "human_required");
  EXPECT_THAT(run["review"].dump(), testing::HasSubstr("flaky_test"));
}

}  // namespace
}  // namespace bulkhead::test
