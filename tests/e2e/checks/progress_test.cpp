#include "tests/e2e/checks/check_loop.h"

namespace bulkhead::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using LoopProgress = CheckLoop;

const std::string kTrade = in_turn({"touch a", "mv a b", "mv a b"});

TEST_F(LoopProgress, TheRunnersOwnOutputDrivesTheRatchet) {
  const auto run =
      succeeded(loop(in_turn({"touch a", "mv a b", "touch b c"}), kSuite, {"--revert-regressions"}));
  EXPECT_THAT(result_file(run, "prompt3"), HasSubstr("It broke a."));
  EXPECT_EQ(succeeded(loop(in_turn({"touch a", "mv a b", "touch a c"}), kSuite))["iteration"], 3);
}

TEST_F(LoopProgress, FailuresThatAMendedImportUncoversAreNoRegression) {
  commit({{"lib.py", "import missing\n"},
          {"test_lib.py",
           "import unittest, lib\nclass T(unittest.TestCase):\n  def test_x(self): assert lib.x\n"}});
  const std::string agent = in_turn({"echo x = 0 >lib.py", "sed -i s/0/11/ lib.py"});
  const std::string check = "python3 -B -m unittest";
  EXPECT_EQ(succeeded(loop(agent, check))["iteration"], 2);
  const std::string failures = check + " 2>&1 | grep -E '^(FAIL|ERROR):'";
  EXPECT_EQ(succeeded(loop(agent, check, {"--failures-cmd", failures}))["iteration"], 2);
}

TEST_F(LoopProgress, EachWayOfBeingStuckHasItsName) {
  halted(loop("true", kSuite), 17, "same_failure_repeated");
  EXPECT_EQ(advice(), "do_not_retry");
  halted(loop(kTrade, kSuite, {"--revert-regressions"}), 17, "same_test_regressed");
  halted(loop_with("progress: {repeat_failure_limit: 9}", "true", kSuite), 17, "no_progress_detected");
  halted(loop("rm a || touch a", "ls a; false"), 17, "oscillation_detected");
  halted(loop_with("progress: {no_progress: {halt_if_passed_test_reenters: true}}", kTrade, kSuite), 17,
         "oscillation_detected");
  halted(loop_with("progress: {oscillation: {detect_contradictory_pairs_over_cycles: 2}}", kTrade, kSuite,
                   {"--revert-regressions"}),
         17, "unsatisfiable_constraints");
  halted(loop_with("feasibility: {on_unsatisfiable: infeasible_suspected}", "true", kSuite), 17,
         "infeasible_suspected");
  halted(loop_with("progress: {reporter_format_required: true}", "true", "false"), 14,
         "check_not_deterministic");
}

TEST_F(LoopProgress, TheLimitIsWorthRaisingOnlyWhileFailuresFall) {
  halted(loop(in_turn({"touch a"}), kSuite, {"--max-iterations", "2"}), 12, "max_iterations_reached");
  EXPECT_EQ(advice(), "do_not_retry");
  const auto run = halted(loop(in_turn({"touch a", "touch b", "touch c"}), kSuite, {"--max-iterations", "2"}),
                          12, "max_iterations_reached");
  EXPECT_EQ(advice(), "raise_limit");
  succeeded(bulkhead({"resume", "--json", run["run_id"], "--max-iterations", "3"}));
}

TEST_F(LoopProgress, NodesTimingsDoNotMakeAFailureNew) {
  const std::string check = "date '+duration_ms: %N.1'; date '+# duration_ms %N'; false";
  halted(loop("echo x >>notes", check), 17, "same_failure_repeated");
}

TEST_F(LoopProgress, TheBestAttemptIsKept) {
  const std::string loose = "acceptance: {no_regression: {passing_set_superset_required: false}, ";
  const auto run = halted(loop_with(loose + "best_so_far_checkpoint: true}", in_turn({"touch a b", "rm a"}),
                                    kSuite, {"--max-iterations", "2"}),
                          12, "max_iterations_reached");
  EXPECT_EQ(run["progress"]["best"]["passed"], 2);
  EXPECT_EQ(run["commit"], run["progress"]["best"]["commit"]);
  succeeded(
      loop_with(loose + "ratchet: {enabled: true}}", in_turn({"touch a b", "rm a", "touch c"}), kSuite));
}

TEST_F(LoopProgress, AKnownFeasibleCommitOpensTheGate) {
  const std::string gate = "feasibility: {require_known_feasible_ref: true";
  halted(loop_with(gate + "}", kFix), 30, "workspace_invalid");
  halted(loop_with(gate + ", known_feasible_ref: HEAD}", kFix), 17, "infeasible_suspected");
  std::filesystem::remove(repo / "loop.yml");
  git({"checkout", "-qb", "solved"});
  commit({{"calc.sh", "add() { echo $(($1 + $2)); }\n"}});
  git({"checkout", "-q", "-"});
  succeeded(loop_with(gate + ", known_feasible_ref: solved}", kFix));
  succeeded(loop_with(gate + "}", kFix, kCheck, {"--known-feasible-ref", "solved"}));
  EXPECT_EQ(bulkhead({"probe-check", "--branch", "solved", "--check", kCheck}).status, 0);
  succeeded(loop_with(gate + "}", kFix));
}

TEST_F(LoopProgress, OnlyTheFullCheckEndsARun) {
  EXPECT_EQ(succeeded(loop(in_turn({"true", "touch a", "touch b c"}), kSuite,
                           {"--targeted-check", "test -e a"}))["iteration"],
            3);
  const std::string red = "echo 1..1; echo not ok 1 - a; false";
  EXPECT_GT(succeeded(loop("touch a b c", kSuite, {"--targeted-check", red}))["iteration"], 1);
  EXPECT_EQ(succeeded(loop("touch a b c", kSuite, {"--targeted-check", "echo usage; false"}))["iteration"],
            1);
}

TEST_F(LoopProgress, TheTargetedCheckIsGivenTheChangedFiles) {
  commit({{"gone", ""}});
  const auto printed_with = [&](const std::string& targeted) {
    succeeded(loop("rm gone; touch a b c ./-x 'd $e'", kSuite, {"--targeted-check", targeted}));
    return bulkhead({"logs"}).out;
  };
  EXPECT_THAT(printed_with("printf '<%s>' --findRelatedTests"), HasSubstr("<./-x><a><b><c><d $e>\n"));
  EXPECT_THAT(printed_with("echo \"<$#>\" $BULKHEAD_CHANGED"), HasSubstr("<5> ./-x a b c d $e\n"));
}

class Tasks : public CheckLoop {
 protected:
  Outcome work_through(const std::string& tasks, const std::string& agent,
                       const base::Strings& flags = {}) const {
    commit({{"plan.yml", "small_version: '1.0.0'\ntasks:\n" + tasks}});
    return bulkhead(joined({"run", "--json", "--plan", "plan.yml", "--exec", agent}, flags));
  }

  const std::string two_tasks =
      "- {id: b, title: Make b, status: pending, dependencies: [a], check: test -e b}\n"
      "- {id: a, title: Make a, status: pending, check: test -e a}\n";
};

TEST_F(Tasks, AreDoneInOrderOfDependencyAndSurviveAResume) {
  halted(work_through(two_tasks, in_turn({"touch a", "touch b"}), {"--once"}), 12, "max_iterations_reached");
  const auto run = succeeded(bulkhead({"resume", "--json", "--max-iterations", "2"}));
  EXPECT_THAT(result_file(run, "prompt1"), HasSubstr("no other: Make a"));
  EXPECT_THAT(result_file(run, "plan.yml"), Not(HasSubstr("pending")));
}

TEST_F(Tasks, CannotBeTickedOffOrWeakenedByTheAgent) {
  halted(work_through(two_tasks, "sed -i 's/pending/completed/; s/test -e ./true/' plan.yml"), 17,
         "same_failure_repeated");
}

TEST_F(Tasks, StayDoneAndLeaveTheRunsOwnCheckForLast) {
  const std::string agent = in_turn({"touch a", "mv a b", "touch b", "touch c"});
  EXPECT_EQ(succeeded(work_through(two_tasks, agent, {"--check", kSuite}))["iteration"], 4);
}

TEST_F(Tasks, ThatCannotBeJudgedOrStartedAreRefused) {
  halted(work_through("- {id: a, title: A, acceptance: [It works]}\n", "true"), 15, "check_inadequate");
  halted(work_through("- {id: a, title: A, acceptance: It works.}\n", "true"), 15, "check_inadequate");
  halted(work_through("- {id: a, title: A, status: completed}\n", "true"), 11, "no_actionable_tasks");
  halted(work_through("- {id: a, title: A, dependencies: [a], check: 'true'}\n", "true"), 11,
         "no_actionable_tasks");
  EXPECT_THAT(message_of(halted(work_through("- {id: a, title: A, dependencies: [z]}\n", "true"), 30,
                                "workspace_invalid")),
              HasSubstr("plan.yml:3"));
}

class Context : public CheckLoop {
 protected:
  Context() {
    commit({{"test_top.py", "from pkg import middle\n"},
            {"pkg/middle.py", "from .bottom import x\n"},
            {"pkg/bottom.py", "x = 1\n"},
            {"caller.py", "import pkg.bottom\n"},
            {"unrelated.py", "import os\n"}});
    base::write_file(failure, "  File \"/work/test_top.py\", line 1\n");
  }

  Outcome build(const base::Strings& flags) const {
    return bulkhead(joined({"build-context", "--json", "--failure", failure}, flags));
  }

  base::Strings paths(const base::Strings& flags) const {
    base::Strings found;
    const base::Json built = build(flags).json();
    for (const auto& entry : built["manifest"]) found.push_back(entry["path"]);
    return found;
  }

  base::Path failure = temp.path() / "failure.log";
};

TEST_F(Context, EachTierWidensTheSlice) {
  write({{"new.txt", "untracked"}});
  EXPECT_THAT(paths({"--tiers", "1"}), testing::ElementsAre("test_top.py", "new.txt"));
  EXPECT_THAT(paths({"--tiers", "2"}),
              testing::ElementsAre("test_top.py", "new.txt", "pkg/middle.py", "pkg/bottom.py"));
  EXPECT_THAT(paths({}), testing::AllOf(testing::SizeIs(5), testing::Contains("caller.py")));
}

TEST_F(Context, TheCeilingHoldsAndNothingIsDroppedInSilence) {
  std::string big;
  for (int line = 0; line < 3000; ++line) big += "value = " + std::to_string(line) + "\n";
  commit({{"test_top.py", big}});
  const base::Json built = build({"--max-tokens", "300"}).json();
  EXPECT_LE(built["context"].get<std::string>().size(), 990U);
  EXPECT_EQ(built["manifest"][0]["shown"], "part");
  halted(build({"--max-tokens", "300", "--on-overflow", "escalate"}), 19, "context_budget_unsatisfiable");
  halted(loop(kFix, kCheck, {"--context-tokens", "20"}), 19, "context_budget_unsatisfiable");
}

TEST_F(Context, ALoopWidensWhenItStallsAndJournalsWhatItShowed) {
  const auto run = succeeded(loop(in_turn({"true", kFix})));
  EXPECT_THAT(result_file(run, "prompt1"), Not(HasSubstr("$1 - $2")));
  EXPECT_THAT(result_file(run, "prompt2"), HasSubstr("$1 - $2"));
  const auto events = json_lines(base::Path(run["run_dir"].get<std::string>()) / "events.jsonl");
  const auto note =
      std::ranges::find_if(events, [](const auto& event) { return event["type"] == "context"; });
  ASSERT_NE(note, events.end());
  EXPECT_EQ(note->at("manifest")[0]["path"], "tests/calc_test.sh");
}

TEST_F(Context, ABuilderRunsInTheZoneAndMayFail) {
  const std::string agent = in_turn({kFix});
  EXPECT_THAT(result_file(succeeded(loop_with("context: {builder: echo built in $PWD}", agent)), "prompt1"),
              HasSubstr("built in /work"));
  succeeded(loop_with("context: {builder: exit 1}", agent));
  halted(loop_with("context: {builder: exit 1, fallback: {never_fatal: false}}", agent), 40,
         "execution_failure");
}

}  // namespace
}  // namespace bulkhead::test
