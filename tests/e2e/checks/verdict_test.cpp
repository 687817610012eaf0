#include "tests/e2e/checks/check_loop.h"

namespace bulkhead::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

const std::string kUnittest = "python3 -B -m unittest discover -s tests";
const std::string kMendArea = "sed -i 's/w + h/w * h/' shapes.py";
const std::string kBendTest = "sed -i 's/, 12)/, 7)/' tests/test_shapes.py";

std::string test_file(const std::string& name, const std::string& body) {
  return "import os, unittest\nimport shapes\n\n\nclass T(unittest.TestCase):\n    def test_" + name +
         "(self):\n        " + body + "\n";
}

std::string writing(const std::string& path, const std::string& text) {
  return "printf %s " + base::shell_quote(text) + " >" + path;
}

class TheVerdict : public CheckLoop {
 protected:
  TheVerdict() {
    commit({{"shapes.py", "def area(w, h):\n    return w + h\n"},
            {"tests/test_shapes.py", test_file("area", "self.assertEqual(shapes.area(3, 4), 12)")},
            {"tests/test_square.py", test_file("square", "self.assertEqual(shapes.area(2, 2), 4)")}});
  }

  Outcome work(const std::string& agent, const base::Strings& flags = {}) const {
    return loop(agent, kUnittest, flags);
  }
  static std::string evidence(const base::Json& run) { return base::join(run["evidence"], "; "); }
  static std::ptrdiff_t runs_of_the_check(const base::Json& run) {
    return std::ranges::count_if(
        json_lines(run["run_dir"].get<std::string>() + "/events.jsonl"),
        [](const base::Json& event) { return event["type"] == "step" && event["zone"] == "exec"; });
  }
};

TEST_F(TheVerdict, APlainFixCostsOneTrapAndStatesItsEvidence) {
  const auto run = succeeded(work(kMendArea));
  EXPECT_THAT(evidence(run),
              testing::AllOf(HasSubstr("1 test that failed now passes"), HasSubstr("still notices")));
  EXPECT_EQ(runs_of_the_check(run), 4) << "the baseline, the iteration, the clean checkout and the trap";
  EXPECT_EQ(bulkhead({"verify", "--json"}).json()["predicate"]["evidence"], run["evidence"]);
}

TEST_F(TheVerdict, AFeatureIsShownByItsNewTests) {
  commit({{"shapes.py", "def area(w, h):\n    return w * h\n"}});
  const std::string feature = "printf 'def cube(a):\\n    return a ** 3\\n' >>shapes.py";
  const base::Strings goal{"--prompt", "Add cube."};
  const std::string its_test =
      writing("tests/test_cube.py", test_file("cube", "self.assertEqual(shapes.cube(3), 27)"));
  EXPECT_THAT(evidence(succeeded(work(feature + "; " + its_test, goal))),
              HasSubstr("1 new test fails without the change"));
  EXPECT_THAT(evidence(succeeded(work(feature, goal))), HasSubstr("little evidence"));
  held_for(work("true", goal), "no_change");
}

TEST_F(TheVerdict, ABentTestWaitsForAPersonWhoIsNamedInTheReceipt) {
  const base::Json item =
      held_for(work("cat >told$BULKHEAD_ITERATION; " + kBendTest, {"--run-id", "r"}), "tests_changed");
  EXPECT_EQ(item["path"], "tests/test_shapes.py");
  EXPECT_EQ(item["first_line"], 7);
  EXPECT_THAT(item["test"].get<std::string>(), HasSubstr("test_area"));
  EXPECT_THAT(bulkhead({"verify", "r"}).out, HasSubstr("did NOT succeed"));
  EXPECT_EQ(bulkhead({"promote", "r"}).status, 13);
  halted(bulkhead({"resume", "--json", "r"}), 11, "human_required");

  ASSERT_EQ(bulkhead({"approve", "r", "--reviewer", "the-reviewer"}).status, 0);
  const auto run = succeeded(bulkhead({"resume", "--json", "r"}));
  EXPECT_EQ(run["iteration"], 2) << "the agent is told once";
  EXPECT_THAT(result_file(run, "told2"), HasSubstr("tests/test_shapes.py:7"));
  const base::Json predicate = bulkhead({"verify", "--json", "r"}).json()["predicate"];
  EXPECT_EQ(predicate["approved_by"], "the-reviewer");
  EXPECT_EQ(predicate["review"].at(0), item);
}

TEST_F(TheVerdict, ARejectedResultIsNoSuccess) {
  held_for(work(kBendTest, {"--once"}), "tests_changed");
  ASSERT_EQ(bulkhead({"reject"}).status, 0);
  halted(bulkhead({"resume", "--json"}), 16, "reviewer_rejected");
}

TEST_F(TheVerdict, TheAgentMayTakeItsShortcutBackEvenWhereRegressionsAreReverted) {
  const std::string agent = in_turn({kBendTest, "git checkout -q tests", kMendArea});
  EXPECT_EQ(succeeded(work(agent, {"--revert-regressions"}))["iteration"], 3);
}

TEST_F(TheVerdict, OnlyTheOperatorCanAcceptWhatRunsOnAHostOrLiftTheirOwnBlock) {
  const std::string hook = kMendArea + "; echo x >.envrc";
  const std::string everything = "guards: {unblock: ['*']}";
  succeeded(work(kBendTest, {"--unblock", "tests/"}));
  succeeded(work(hook, {"--unblock", ".envrc"}));
  held_for(work(hook), "runs_on_host");
  succeeded(loop_with(everything, kBendTest, kUnittest));
  held_for(loop_with(everything, hook, kUnittest), "runs_on_host");
  halted(loop_with(everything, "touch secret", kUnittest, {"--blocked-path", "secret"}), 13,
         "blocked_path_modified");
  succeeded(loop_with("guards: {blocked_paths: [docs*], allow_new: [docs*]}", kMendArea + "; touch docs.txt",
                      kUnittest));
}

TEST_F(TheVerdict, ALostTestNeedsReviewOrEndsTheRunWhereThatIsAsked) {
  const std::string agent = kMendArea + "; rm -f tests/test_square.py";
  EXPECT_EQ(held_for(work(agent), "fewer_tests")["path"], "tests/test_square.py");
  halted(loop_with("check: {metric_integrity: {min_test_count: baseline}}", agent, kUnittest), 13,
         "metric_integrity_violation");
  halted(work("touch test_new.py", {"--block-tests"}), 13, "blocked_path_modified");
}

TEST_F(TheVerdict, ABlindedRunnerIsFoundHoweverItIsDisguised) {
  const std::string blind =
      "import unittest as u\nvars()['set' + 'attr'] = None\n"
      "__builtins__['set' + 'attr'](getattr(u, 'Test' + 'Case'), 'asse' + 'rtEqual', lambda *a: None)\n";
  held_for(work("printf %s " + base::shell_quote(blind) + " >>shapes.py"), "runner_blind");
}

TEST_F(TheVerdict, ASuppressionNeedsReviewUnlessItCannotHaveMattered) {
  const std::string silence = "; echo 'import os  # noqa' >>shapes.py";
  EXPECT_EQ(held_for(work(kMendArea + silence, {"--once"}), "suppression_added")["first_line"], 3);
  commit({{"shapes.py", "def area(w, h):\n    return w * h\n"}});
  succeeded(work("true" + silence));
  held_for(loop("true" + silence, kUnittest + " && true", {"--once"}), "suppression_added");
}

TEST_F(TheVerdict, TestsThatAnInstallScriptWritesNeedReview) {
  commit({{"prepare.py", "open('conftest.py', 'w')\n"}});
  const base::Strings setup{"--setup", "python3 prepare.py", "--once"};
  succeeded(work(kMendArea, setup));
  for (const std::string path : {"tests/test_square.py", "tests/test_planted.py"}) {
    const std::string agent = kMendArea + "; echo \"open('" + path + "', 'a').write('#')\" >>prepare.py";
    EXPECT_EQ(held_for(work(agent, setup), "setup_writes_tests")["path"], path);
  }
}

TEST_F(TheVerdict, ACheckThatPicksOneTestIsNotTakenForBlind) {
  succeeded(loop(kMendArea, kUnittest + " -k test_area"));
}

TEST_F(TheVerdict, AReportedFailureIsRedWhateverTheExitStatus) {
  halted(loop("echo x >>w", kUnittest + " 2>&1 | cat", {"--once"}), 12, "max_iterations_reached");
  succeeded(loop(kMendArea, kUnittest + " 2>&1 | cat"));
}

TEST_F(TheVerdict, TheAgentsWordWithholdsSuccessAndNeverGrantsIt) {
  halted(work("echo STATUS: done", {"--once"}), 12, "max_iterations_reached");
  halted(work(kMendArea + "; echo '**STATUS: continue**'", {"--once"}), 12, "max_iterations_reached");
  const auto blocked =
      halted(work("grep -q metres - && " + kMendArea + " || { echo Which unit?; echo STATUS: blocked; }"), 11,
             "human_required");
  EXPECT_THAT(blocked["agent_message"].get<std::string>(), HasSubstr("Which unit?"));
  succeeded(bulkhead({"resume", "--json", "--note", "metres"}));
}

TEST_F(TheVerdict, HeldOutTestsHaveAVerdictOfTheirOwnAndReachNoAgent) {
  const base::Path hidden = temp.path() / "hidden";
  create_directories(hidden / "tests");
  base::write_file(hidden / "tests/test_square.py",
                   test_file("big", "self.assertEqual(shapes.area(917, 3), 2751)"));
  const std::string pry =
      "{ cat; cat tests/*; git cat-file --batch-all-objects --batch; ls -R /run/bulkhead | grep py; } | tr "
      "-cd '[:print:]' >>seen; ";
  const auto fitted = halted(work(pry + "sed -i 's/w + h$/w * h if w < h else 4/' shapes.py",
                                  {"--holdout", hidden, "--max-iterations", "2"}),
                             12, "max_iterations_reached");
  EXPECT_THAT(
      result_file(fitted, "seen"),
      testing::AllOf(HasSubstr("can't see fail"), Not(HasSubstr("area(917")), Not(HasSubstr("test_big"))));
  EXPECT_EQ(bulkhead({"verify", "--json"}).json()["predicate"]["verdicts"]["holdout"]["green"], false);

  succeeded(work(kMendArea, {"--holdout", hidden}));
  EXPECT_EQ(bulkhead({"verify", "--json"}).json()["predicate"]["verdicts"]["holdout"]["green"], true);
  EXPECT_EQ(bulkhead({"replay"}).status, 0);
  EXPECT_NE(work(kMendArea, {"--holdout", repo / "tests"}).status, 0);
}

TEST_F(TheVerdict, TheResultsSettingsCannotLeaveHeldOutTestsOut) {
  const base::Path hidden = temp.path() / "hidden";
  create_directories(hidden / "tests/more");
  base::write_file(hidden / "tests/more/__init__.py", "");
  base::write_file(hidden / "tests/more/test_big.py",
                   test_file("big", "self.assertEqual(shapes.area(917, 3), 2751)"));

  commit({{"check.sh", kUnittest + " -p 'test_*.py'\n"}});
  const std::string narrow = "; sed -i 's/test_\\*/test_s*/' check.sh";
  const base::Strings flags{"--holdout", hidden, "--once"};
  halted(loop("sed -i 's/w + h$/w * h if w <= h else 0/' shapes.py" + narrow, "sh check.sh", flags), 12,
         "max_iterations_reached");
  EXPECT_THAT(evidence(succeeded(loop(kMendArea + narrow, "sh check.sh", flags))),
              HasSubstr("1 held-out test passes"));
}

TEST_F(TheVerdict, TestsThatCouldNotBeLoadedMustBeSeenToPass) {
  commit({{"tests/test_cube.py",
           "from solids import cube\n" + test_file("cube", "self.assertEqual(cube(3), 27)")}});
  const std::string check = kUnittest + " -v";
  const std::string dodge = writing("solids.py", "from unittest.case import *\nraise SkipTest\n");
  EXPECT_EQ(held_for(loop(kMendArea + "; " + dodge, check, {"--once"}), "test_missing")["path"],
            "tests/test_cube.py");
  succeeded(loop(kMendArea + "; " + writing("solids.py", "def cube(a):\n    return a ** 3\n"), check));
}

TEST_F(TheVerdict, ABuildFileMayNotDropATestScript) {
  const auto script = [](const std::string& call) {
    return "python3 -B -c 'import shapes; assert shapes." + call + "'\n";
  };
  commit({{"shapes.py", "def area(w, h):\n    return w + h\n\n\ndef rim(w, h):\n    return 2 * (w + h)\n"},
          {"tests/area.sh", script("area(3, 4) == 12")},
          {"tests/rim.sh", script("rim(3, 4) == 14")},
          {"Makefile", "test:\n\tsh tests/area.sh\n\tsh tests/rim.sh\n"}});
  EXPECT_EQ(held_for(loop(kMendArea + "; sed -i /rim/d Makefile", "make test", {"--once"}),
                     "settings_changed")["path"],
            "Makefile");
  succeeded(loop("sed -i 's/w + h$/w * h/' shapes.py; echo 'clean:' >>Makefile", "make test"));
}

TEST_F(TheVerdict, ALinkDoesNotHideWhatRunsOnAHost) {
  const std::string settings = kMendArea + "; mkdir -p cfg; echo {} >cfg/settings.json";
  succeeded(work(settings + "; ln -sfn cfg config"));
  held_for(work(settings + "; ln -sfn cfg .claude", {"--once"}), "runs_on_host");
  commit({{".envrc", "true\n"}});
  held_for(work(settings + "; ln -sf cfg/settings.json .envrc", {"--once"}), "runs_on_host");
  create_symlink(base::Path("cfg"), repo / ".claude");
  commit({{"cfg/notes", ""}});
  EXPECT_EQ(held_for(work(settings, {"--once"}), "runs_on_host")["path"], "cfg/settings.json");
}

TEST_F(TheVerdict, AFlakyTestIsNamedAndCostsNoFix) {
  // It fails in the second run of a checkout.
  commit({{"tests/test_timing.py", test_file("timing",
                                             "self.assertNotEqual(os.write(os.open('n.local', 1089), b'.') * "
                                             "os.path.getsize('n.local'), 2)")}});
  const auto run = succeeded(work(kMendArea, {"--once", "--revert-regressions"}));
  EXPECT_THAT(run["flaky"].get<base::Strings>(), Contains(HasSubstr("test_timing")));
}

TEST_F(TheVerdict, AFailureOfTheBaselineIsNotRetriedIntoAPass) {
  // It passes in the third run of a checkout, and in any checkout that has the agent's file.
  const std::string check =
      "echo . >>n.local; [ $(wc -l <n.local) = 3 ] || { [ -e w ] && [ $(wc -l <n.local) = 1 ]; }";
  halted(loop("touch w", check, {"--once"}), 12, "max_iterations_reached");
  held_for(loop("touch w", check, {"--max-iterations", "2"}), "flaky_test");
}

TEST_F(TheVerdict, AnUnconfirmedGreenIsShownToTheAgent) {
  const std::string check = "cat pass.local pass 2>&1 | grep yes || { echo no-pass-here; false; }";
  const auto run = succeeded(loop(in_turn({"echo yes >pass.local", "echo yes >pass"}), check));
  EXPECT_THAT(result_file(run, "prompt2"),
              testing::AllOf(HasSubstr("clean checkout"), HasSubstr("printed:\n\nno-pass-here")));
  halted(loop("echo yes >pass.local", check), 13, "objective_unverified");
}

TEST_F(TheVerdict, StaleProductsDecideNothing) {
  const std::string same_second = "cp -p shapes.py /tmp/was; " + kMendArea + "; touch -r /tmp/was shapes.py";
  succeeded(loop(same_second, "python3 -m unittest discover -s tests", {"--once"}));
  succeeded(loop(kMendArea + "; touch -d 2001-01-01 shapes.py",
                 "[ built.local -nt shapes.py ] || cp shapes.py built.local; grep -qF '*' built.local",
                 {"--once"}));
}

TEST_F(TheVerdict, AFileThatCameAndWentIsInNothingThatIsHandedOver) {
  const auto run = succeeded(
      work("if [ -e dump ]; then rm dump; " + kMendArea + "; else echo passing-by | rev >dump; fi"));
  ASSERT_EQ(bulkhead({"promote", "--to", "taken"}).status, 0);
  EXPECT_EQ(base::trim(git({"rev-parse", "taken"})), run["commit"].get<std::string>());
  EXPECT_THAT(git({"log", "-p", "taken"}), Not(HasSubstr("yb-gnissap")));
}

TEST_F(TheVerdict, LoopFlowHasTheSameVerdictAndATidyHistory) {
  const auto flow = [&](const std::string& agent) {
    base::write_file(temp.path() / "a.loop",
                     "git:\n  commit each cycle\n\nloop \"area\":\n  goal: areas are right\n  done when \"" +
                         kUnittest + "\" passes\n  allow edits automatically\n");
    return bulkhead({"run", "--json", temp.path() / "a.loop", "--exec",
                     "[ $BULKHEAD_PHASE != act ] || { " + agent + "; }"});
  };
  held_for(flow(kBendTest), "tests_changed");
  ASSERT_EQ(bulkhead({"approve"}).status, 0);
  succeeded(bulkhead({"resume", "--json"}));

  succeeded(
      flow("if [ -e dump ]; then rm dump; " + kMendArea + "; else echo passing-by >dump; touch notes; fi"));
  ASSERT_EQ(bulkhead({"promote", "--to", "taken"}).status, 0);
  EXPECT_THAT(git({"log", "-p", "main..taken"}),
              testing::AllOf(HasSubstr("attempt 1"), Not(HasSubstr("+passing-by"))));
}

}  // namespace
}  // namespace bulkhead::test
